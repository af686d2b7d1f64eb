import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import BINARY, ROOT


def test_each_command_works_and_the_last_answer_is_the_first(weir):
    shutil.copy(ROOT / "examples/shop-revenue/orders.csv", weir.folder)
    environment = {**os.environ, "PATH": f"{Path(BINARY).parent}:{os.environ['PATH']}"}
    answers = []
    for language, text in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL):
        if language == "yaml":
            weir.write("shop.yaml", text)
            continue
        subprocess.run(["bash", "-ec", text], cwd=weir.folder, env=environment, check=True)
        if "weir run" in text or "--drain" in text:
            answers.append(weir.table("out/results"))
    assert answers[0] and answers[0] == answers[1]

from jobs import check_self_contained


def test_tarball_runs_jobs_from_any_folder_with_its_own_libraries(user, package):
    (user.folder / "prefix").mkdir()
    user.run("tar", "--extract", "--file", package("tar.gz"), "--strip-components=1", "--directory", "prefix")
    check_self_contained(user, user.folder / "prefix")

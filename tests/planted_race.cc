// Races on purpose, on the engine's own threads and around its state store, to show that the suppressions in
// tsan.supp hide no race of ours.

#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <latch>

#include "runtime/exec/event_loop.h"
#include "runtime/state/rocks_store.h"

int main() try {
  using namespace weir;
  const std::string folder = std::filesystem::temp_directory_path() / fmt::format("weir-race-{}", getpid());
  const std::shared_ptr<KeyValueStore> store = RocksStores(folder, 8 << 20, LocalStorage())(folder);
  store->Write([](const KeyValueStore::Writer& write) { write("key", "value"); });
  std::filesystem::remove_all(folder);

  int unguarded = 0;
  std::atomic<int> inside = 0;
  std::latch done(2);
  EventLoop loop(2);
  for (int i = 0; i < 2; ++i) {
    loop.NewTaskExecutor()->Post([&] {
      store->Get({"key"}, [&](std::size_t, std::string_view) {
        // Relaxed, so that meeting here orders nothing.
        inside.fetch_add(1, std::memory_order_relaxed);
        while (inside.load(std::memory_order_relaxed) < 2) usleep(100);
        for (int turn = 0; turn < 100; ++turn, usleep(100)) ++unguarded;
      });
      done.count_down();
    });
  }
  done.wait();
  return unguarded > 0 ? 0 : 1;
} catch (...) {
  return 1;
}

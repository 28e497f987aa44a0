package dev.tidepool.store;

import io.vertx.sqlclient.Pool;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;

class SqliteStoreTest extends StoreContract {
  @TempDir Path folder;

  @Override
  String url() {
    return "sqlite:" + folder.resolve("my tasks.db");
  }

  @Override
  Pool connect() {
    return Sqlite.open(vertx, storeOptions()).await().connections();
  }

  @Override
  void restore(int version) throws IOException {
    Files.copy(
        Path.of("src/test/resources/formats/sqlite-" + version + ".db"),
        folder.resolve("my tasks.db"));
  }
}

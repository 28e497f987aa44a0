package dev.tidepool.store;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.vertx.sqlclient.Pool;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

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

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {"priority|'high'", "id|randomblob(16)", "run_at|'2030-01-01'"})
  void aValueOfTheWrongKindIsRefusedAtTheInsert(String column, String value) {
    start();
    assertThatThrownBy(
            () ->
                query(
                    "INSERT INTO tidepool_task (type, "
                        + column
                        + ") VALUES ('note', "
                        + value
                        + ")"))
        .hasMessageContainingAll(column, "must be");
  }
}

package dev.tidepool.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidepool.api.TaskStatus;
import dev.tidepool.store.db.Schema;
import io.vertx.core.VertxOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SqliteStoreTest extends StoreContract {
  @RegisterExtension final TestDatabase.OnSqlite sqlite = new TestDatabase.OnSqlite();

  @Override
  TestDatabase database() {
    return sqlite;
  }

  @Test
  void itWorksWhileTheApplicationKeepsAllOfVertxsWorkers() throws Exception {
    IntStream.range(0, VertxOptions.DEFAULT_WORKER_POOL_SIZE)
        .forEach(i -> vertx.executeBlocking(() -> gate.await(1, TimeUnit.HOURS), false));
    start();
    assertThat(
            await(store.enqueue(task("note", "a")).await(), TaskStatus.State.SUCCEEDED).attempts())
        .isOne();
  }

  @Test
  void aFileThatCannotBeWrittenIsRefusedAtTheStart() throws IOException {
    sqlite.restore(Schema.VERSION);
    // Root may write anything, but SQLite only reads a file whose header names a later version.
    byte[] content = Files.readAllBytes(sqlite.file);
    content[18] = 3;
    Files.write(sqlite.file, content);
    assertThat(failureOf(TaskStore.start(node(vertx, poolOptions()), storeOptions())))
        .hasMessageContainingAll("my tasks.db", "readonly");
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

package dev.tidepool.store;

import org.junit.jupiter.api.extension.RegisterExtension;

class SqliteTaskTest extends TaskContract {
  @RegisterExtension final TestDatabase.OnSqlite sqlite = new TestDatabase.OnSqlite();

  @Override
  TestDatabase database() {
    return sqlite;
  }
}

package dev.tidepool.web;

import dev.tidepool.store.TestDatabase;
import org.junit.jupiter.api.extension.RegisterExtension;

class SqliteDashboardTest extends StoredDashboardContract {
  @RegisterExtension final TestDatabase.OnSqlite sqlite = new TestDatabase.OnSqlite();

  @Override
  TestDatabase database() {
    return sqlite;
  }
}

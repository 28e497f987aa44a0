package dev.tidepool.store;

import org.junit.jupiter.api.extension.RegisterExtension;

class PostgresTaskTest extends TaskContract {
  @RegisterExtension final TestDatabase.OnPostgres postgres = new TestDatabase.OnPostgres();

  @Override
  TestDatabase database() {
    return postgres;
  }
}

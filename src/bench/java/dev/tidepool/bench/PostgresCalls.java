package dev.tidepool.bench;

import com.zaxxer.hikari.HikariDataSource;
import dev.tidepool.api.ITask;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.concurrent.ThreadLocalRandom;
import javax.sql.DataSource;

/** Transactions through HikariCP, with more connections than are good for the database. */
final class PostgresCalls {
  /** The scale at which {@code pgbench -i} makes its tables by default: one branch. */
  private static final int ACCOUNTS = 100_000;

  private static final int TELLERS = 10;

  private PostgresCalls() {}

  /** All update one row. */
  static ITask hotRow(String url) throws SQLException {
    DataSource connections = connect(url);
    return () -> {
      try (Connection connection = connections.getConnection()) {
        execute(connection, "SELECT pg_sleep(0.001)");
        execute(connection, "UPDATE hot SET n = n + 1 WHERE id = 0");
        connection.commit();
      }
    };
  }

  /** The steps of pgbench's default transaction, on its tables. */
  static ITask pgbench(String url) throws SQLException {
    DataSource connections = connect(url);
    return () -> {
      ThreadLocalRandom random = ThreadLocalRandom.current();
      int account = 1 + random.nextInt(ACCOUNTS);
      int teller = 1 + random.nextInt(TELLERS);
      int amount = random.nextInt(-5_000, 5_001);
      try (Connection bank = connections.getConnection()) {
        execute(
            bank,
            "UPDATE pgbench_accounts SET abalance = abalance + ? WHERE aid = ?",
            amount,
            account);
        execute(bank, "SELECT abalance FROM pgbench_accounts WHERE aid = ?", account);
        execute(
            bank,
            "UPDATE pgbench_tellers SET tbalance = tbalance + ? WHERE tid = ?",
            amount,
            teller);
        execute(bank, "UPDATE pgbench_branches SET bbalance = bbalance + ? WHERE bid = 1", amount);
        execute(
            bank,
            "INSERT INTO pgbench_history VALUES (?, 1, ?, ?, now())",
            teller,
            account,
            amount);
        bank.commit();
      }
    };
  }

  private static DataSource connect(String url) throws SQLException {
    HikariDataSource connections = new HikariDataSource();
    connections.setJdbcUrl(url);
    connections.setMaximumPoolSize(64);
    connections.setAutoCommit(false);
    connections.getConnection().close();
    return connections;
  }

  private static void execute(Connection connection, String sql, int... values)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < values.length; i++) {
        statement.setInt(i + 1, values[i]);
      }
      statement.execute();
    }
  }
}

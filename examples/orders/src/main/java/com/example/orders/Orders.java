package com.example.orders;

import com.zaxxer.hikari.HikariDataSource;
import dev.tidepool.api.TaskContext;
import io.vertx.core.json.JsonObject;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Optional;

/** The service's tables. Every method blocks, and runs as a task. */
final class Orders {
  /** More work for a transaction. */
  interface Step {
    void run(Connection transaction) throws SQLException;
  }

  private final HikariDataSource database = new HikariDataSource();

  Orders(String url) {
    database.setJdbcUrl(url);
  }

  int createTables() throws SQLException {
    return update(
        """
        DO $$ BEGIN
          PERFORM pg_advisory_xact_lock(hashtext('orders schema'));
          CREATE TABLE IF NOT EXISTS orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer text NOT NULL,
            cents integer NOT NULL, payment text, placed_at timestamptz NOT NULL DEFAULT now());
          CREATE TABLE IF NOT EXISTS sent_emails (order_id bigint PRIMARY KEY, customer text NOT NULL);
          CREATE TABLE IF NOT EXISTS audits (order_id bigint PRIMARY KEY);
          CREATE TABLE IF NOT EXISTS reports (day date PRIMARY KEY, cents bigint NOT NULL);
        END $$""");
  }

  long insert(String customer, int cents) throws SQLException {
    try (Connection connection = database.getConnection();
        PreparedStatement insert =
            prepare(
                connection,
                "INSERT INTO orders (customer, cents) VALUES (?, ?) RETURNING id",
                customer,
                cents);
        ResultSet row = insert.executeQuery()) {
      row.next();
      return row.getLong(1);
    }
  }

  /** The step commits with the payment, or neither does. */
  void markPaid(long id, String payment, Step step) throws SQLException {
    try (Connection connection = database.getConnection();
        PreparedStatement update =
            prepare(connection, "UPDATE orders SET payment = ? WHERE id = ?", payment, id)) {
      connection.setAutoCommit(false);
      update.executeUpdate();
      step.run(connection);
      connection.commit();
    }
  }

  Optional<JsonObject> find(long id) throws SQLException {
    try (Connection connection = database.getConnection();
        PreparedStatement select =
            prepare(connection, "SELECT customer, cents, payment FROM orders WHERE id = ?", id)) {
      // An interrupt does not stop a query, so without this it would run on after its deadline.
      TaskContext.current().onCancel(select::cancel);
      ResultSet row = select.executeQuery();
      return row.next()
          ? Optional.of(
              JsonObject.of(
                  "id",
                  id,
                  "customer",
                  row.getString(1),
                  "cents",
                  row.getInt(2),
                  "payment",
                  row.getString(3)))
          : Optional.empty();
    }
  }

  /**
   * Stands in for a mail server. A stored task may run twice, so it sends at most once an order.
   */
  boolean sendEmail(long order, String customer) throws SQLException {
    return update("INSERT INTO sent_emails VALUES (?, ?) ON CONFLICT DO NOTHING", order, customer)
        == 1;
  }

  /** Stands in for a query that holds its connection for a fifth of a second. */
  boolean audit(long order) throws SQLException {
    return update("INSERT INTO audits SELECT ? FROM pg_sleep(0.2) ON CONFLICT DO NOTHING", order)
        == 1;
  }

  int writeReport() throws SQLException {
    return update(
        """
        INSERT INTO reports SELECT placed_at::date, sum(cents) FROM orders WHERE payment IS NOT NULL GROUP BY 1
        ON CONFLICT (day) DO UPDATE SET cents = excluded.cents""");
  }

  void close() {
    database.close();
  }

  private int update(String sql, Object... values) throws SQLException {
    try (Connection connection = database.getConnection();
        PreparedStatement statement = prepare(connection, sql, values)) {
      return statement.executeUpdate();
    }
  }

  private static PreparedStatement prepare(Connection connection, String sql, Object... values)
      throws SQLException {
    PreparedStatement statement = connection.prepareStatement(sql);
    for (int i = 0; i < values.length; i++) {
      statement.setObject(i + 1, values[i]);
    }
    return statement;
  }
}

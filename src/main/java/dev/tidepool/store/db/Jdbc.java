package dev.tidepool.store.db;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs a statement on a JDBC connection, the store's own or a user's. */
public final class Jdbc {
  private Jdbc() {}

  /** A statement for PostgreSQL must use each of its parameters once, and in order. */
  public static List<Row> run(Connection connection, Statement statement) throws SQLException {
    if (statement.parameters() == null) {
      try (var script = connection.createStatement()) {
        script.executeUpdate(statement.sql());
        return List.of();
      }
    }
    try (PreparedStatement prepared =
        connection.prepareStatement(statement.sql().replaceAll("\\$\\d", "?"))) {
      List<@Nullable Object> values = statement.values();
      for (int i = 0; i < values.size(); i++) {
        prepared.setObject(i + 1, values.get(i));
      }
      return prepared.execute() ? rows(prepared.getResultSet()) : List.of();
    }
  }

  private static List<Row> rows(ResultSet results) throws SQLException {
    ResultSetMetaData columns = results.getMetaData();
    List<String> names = new ArrayList<>();
    for (int i = 1; i <= columns.getColumnCount(); i++) {
      names.add(columns.getColumnLabel(i));
    }
    List<Row> rows = new ArrayList<>();
    while (results.next()) {
      @Nullable Object[] values = new Object[names.size()];
      for (int i = 0; i < values.length; i++) {
        values[i] = results.getObject(i + 1);
      }
      rows.add(new Row(name -> values[names.indexOf(name)]));
    }
    return rows;
  }
}

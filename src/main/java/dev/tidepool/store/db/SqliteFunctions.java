package dev.tidepool.store.db;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.Locale;
import java.util.function.LongSupplier;
import java.util.regex.Pattern;
import org.sqlite.Function;

/** The functions of PostgreSQL that the common statements use, for SQLite. */
final class SqliteFunctions {
  private SqliteFunctions() {}

  static void addTo(Connection connection, LongSupplier statementTime) throws SQLException {
    Function.create(
        connection, "tidepool_now", new Now(statementTime), 0, Function.FLAG_DETERMINISTIC);
    Function.create(
        connection, "regexp_replace", new RegexpReplace(), 4, Function.FLAG_DETERMINISTIC);
    Function.create(connection, "lower", new Lower(), 1, Function.FLAG_DETERMINISTIC);
    Function.create(connection, "md5", new Md5(), 1, Function.FLAG_DETERMINISTIC);
  }

  /**
   * The time at which the statement began, as in PostgreSQL. SQLite calls this once for each place
   * that names it, so the clock itself could give one statement two times. It is declared
   * deterministic, so that it can bound an index scan.
   */
  private static final class Now extends Function {
    private final LongSupplier statementTime;

    Now(LongSupplier statementTime) {
      this.statementTime = statementTime;
    }

    @Override
    protected void xFunc() throws SQLException {
      result(statementTime.getAsLong());
    }
  }

  /** As in PostgreSQL with the flag g. */
  private static final class RegexpReplace extends Function {
    private Pattern pattern = Pattern.compile("");

    @Override
    protected void xFunc() throws SQLException {
      if (!pattern.pattern().equals(value_text(1))) {
        pattern = Pattern.compile(value_text(1));
      }
      result(pattern.matcher(value_text(0)).replaceAll(value_text(2)));
    }
  }

  /** SQLite's own knows only the letters of ASCII. */
  private static final class Lower extends Function {
    @Override
    protected void xFunc() throws SQLException {
      result(value_text(0).toLowerCase(Locale.ROOT));
    }
  }

  private static final class Md5 extends Function {
    @Override
    protected void xFunc() throws SQLException {
      try {
        result(
            HexFormat.of()
                .formatHex(MessageDigest.getInstance("MD5").digest(value_text(0).getBytes(UTF_8))));
      } catch (NoSuchAlgorithmException missing) {
        throw new SQLException(missing);
      }
    }
  }
}

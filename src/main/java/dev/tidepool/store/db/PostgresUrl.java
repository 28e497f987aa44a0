package dev.tidepool.store.db;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.tidepool.util.Check;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The settings in a libpq or JDBC URL, under libpq's names. No error shows a value, since a mistake
 * may have put the password anywhere.
 */
public final class PostgresUrl {
  private static final Pattern FORM =
      Pattern.compile(
          "(?s)(jdbc:)?postgres(?:ql)?://(?:([^/]*)@)?([^/?]*)(?:/([^?]*))?(?:\\?(.*))?");
  private static final Pattern HOST = Pattern.compile("(?:\\[([^]]+)]|([^:\\[]*))(?::([0-9]*))?");
  private static final String ANY = "(?s).*";

  /** What each setting may be. */
  private static final Map<String, String> ALLOWED =
      new TreeMap<>(
          Map.ofEntries(
              Map.entry("host", ANY),
              Map.entry("port", "[0-9]{0,5}(,[0-9]{0,5})*"),
              Map.entry("dbname", ANY),
              Map.entry("user", ANY),
              Map.entry("password", ANY),
              Map.entry("options", ANY),
              Map.entry("application_name", ANY),
              Map.entry("connect_timeout", "-?[0-9]{1,6}"),
              Map.entry("search_path", "[^'\\\\\\x00]+"),
              Map.entry("sslmode", "disable|allow|prefer|require|verify-ca|verify-full"),
              Map.entry("sslsni", "1"),
              Map.entry("sslrootcert", ANY),
              Map.entry("sslcrl", ANY),
              Map.entry("sslcert", ANY),
              Map.entry("sslkey", ANY),
              Map.entry("sslnegotiation", "postgres|direct"),
              Map.entry("ssl_min_protocol_version", "TLSv1|TLSv1.1|TLSv1.2|TLSv1.3"),
              Map.entry("channel_binding", "disable|prefer|require"),
              Map.entry("gssencmode", "disable|prefer"),
              // The store writes, so it always takes the first host that lets it.
              Map.entry("target_session_attrs", "any|read-write|primary"),
              Map.entry("targetServerType", "any|primary|master|preferPrimary")));

  private static final Map<String, String> ALIASES =
      Map.of(
          "currentSchema", "search_path",
          "ApplicationName", "application_name",
          "connectTimeout", "connect_timeout",
          "loginTimeout", "connect_timeout",
          "channelBinding", "channel_binding",
          "sslNegotiation", "sslnegotiation",
          "gssEncMode", "gssencmode");

  /** They tune a driver, in ways that the store settles for itself. */
  private static final Pattern IGNORED =
      Pattern.compile(
          "keepalives.*|tcp_user_timeout|client_encoding|sslcompression|load_balance_hosts|krbsrvname"
              + "|socketTimeout|tcpKeepAlive|prepareThreshold|preparedStatementCache.*|reWriteBatchedInserts|stringtype"
              + "|loadBalanceHosts|hostRecheckSeconds|defaultRowFetchSize|assumeMinServerVersion|autosave|binaryTransfer|preferQueryMode");

  /** The variables that are not named after their settings. */
  private static final Map<String, String> VARIABLES =
      Map.of(
          "dbname",
          "PGDATABASE",
          "application_name",
          "PGAPPNAME",
          "connect_timeout",
          "PGCONNECT_TIMEOUT");

  /** They would choose another server, or guard the connection in a way that the store cannot. */
  private static final List<String> REFUSED_VARIABLES =
      List.of(
          "PGSERVICE",
          "PGHOSTADDR",
          "PGREQUIREAUTH",
          "PGREQUIREPEER",
          "PGREQUIRESSL",
          "PGSSLCERTMODE",
          "PGSSLCRLDIR",
          "PGSSLMAXPROTOCOLVERSION");

  /** A name, an address, or the folder of a Unix socket. */
  record Host(String name, int port) {}

  private final Map<String, String> settings = new HashMap<>();
  final boolean jdbc;

  /**
   * The folder of {@code .postgresql}. Only libpq, and not the JDBC driver, follows {@code HOME}.
   */
  final String home;

  /** Throws an {@link IllegalArgumentException} that says what to write. */
  public PostgresUrl(String url, Map<String, String> environment) {
    Matcher parts = FORM.matcher(url);
    if (!parts.matches()) {
      throw new IllegalArgumentException("url must be postgresql://user@host:port/database");
    }
    jdbc = parts.group(1) != null;
    String variable = jdbc ? "" : environment.getOrDefault("HOME", "");
    home = variable.isEmpty() ? System.getProperty("user.home") : variable;

    if (parts.group(2) != null) {
      String[] login = parts.group(2).split(":", 2);
      put("user", decode(login[0]));
      put("password", login.length == 2 ? decode(login[1]) : null);
    }
    readHosts(parts.group(3));
    put("dbname", parts.group(4) == null ? null : decode(parts.group(4)));
    if (parts.group(5) != null) {
      Pattern.compile("&")
          .splitAsStream(parts.group(5))
          .filter(pair -> !pair.isEmpty())
          .forEach(this::readParameter);
    }
    if (!jdbc) {
      readEnvironment(environment);
    }
    hosts();
  }

  private void readEnvironment(Map<String, String> environment) {
    for (String name : ALLOWED.keySet()) {
      String variable =
          VARIABLES.getOrDefault(name, "PG" + name.replace("_", "").toUpperCase(Locale.ROOT));
      put(name, settings.containsKey(name) ? null : environment.get(variable));
    }
    for (String variable : REFUSED_VARIABLES) {
      if (!environment.getOrDefault(variable, "").isEmpty()) {
        throw new IllegalArgumentException(
            "the store cannot follow the environment variable "
                + variable
                + "; unset it, or use a jdbc: URL, which ignores all of them");
      }
    }
  }

  private void readHosts(String list) {
    List<String> names = new ArrayList<>();
    List<String> ports = new ArrayList<>();
    for (String address : list.split(",", -1)) {
      Matcher host = HOST.matcher(address);
      if (!host.matches()) {
        throw new IllegalArgumentException(
            "url has a host or port that cannot be read; in a password, write / as %2F");
      }
      names.add(decode(host.group(1) != null ? host.group(1) : host.group(2)));
      ports.add(Objects.requireNonNullElse(host.group(3), ""));
    }
    put("host", String.join(",", names));
    put("port", String.join(",", ports));
  }

  private void readParameter(String pair) {
    String[] parts = pair.split("=", 2);
    String name = ALIASES.getOrDefault(parts[0], parts[0]);
    String value = parts.length == 2 ? decode(parts[1]) : "";
    if (name.equals("ssl")) {
      if (!value.equals("false")) {
        settings.putIfAbsent("sslmode", jdbc ? "verify-full" : "require");
      }
    } else if (name.equals("fallback_application_name")) {
      settings.putIfAbsent("application_name", value);
    } else if (name.equals("sslfactory")
        && value.equals("org.postgresql.ssl.DefaultJavaSSLFactory")) {
      put("sslrootcert", "system");
    } else if (ALLOWED.containsKey(name)) {
      put(name, value);
    } else if (!IGNORED.matcher(name).matches()) {
      throw new IllegalArgumentException(
          "url has the parameter "
              + Check.show(name)
              + ", which the store cannot follow; leave it out, or use one of "
              + String.join(", ", ALLOWED.keySet()));
    }
  }

  private void put(String name, @Nullable String value) {
    if (value == null || value.isEmpty()) {
      return;
    }
    String allowed = requireNonNull(ALLOWED.get(name));
    if (!value.matches(allowed)) {
      throw new IllegalArgumentException(
          "in url, "
              + name
              + " must be "
              + (allowed.contains("|") || allowed.length() == 1
                  ? "one of " + allowed.replace("|", ", ")
                  : name.equals("search_path") ? "a list of schemas" : "a whole number"));
    }
    settings.put(name, value);
  }

  /** Only JDBC takes a plus for a space. */
  private String decode(String text) {
    try {
      return URLDecoder.decode(jdbc ? text : text.replace("+", "%2B"), UTF_8);
    } catch (IllegalArgumentException quotesTheText) {
      throw new IllegalArgumentException("url has a % that starts no escape; write it as %25");
    }
  }

  @Nullable String get(String name) {
    return settings.get(name);
  }

  String get(String name, String otherwise) {
    return settings.getOrDefault(name, otherwise);
  }

  List<Host> hosts() {
    String[] names = get("host", "").split(",", -1);
    String[] ports = get("port", "").split(",", -1);
    if (ports.length != 1 && ports.length != names.length) {
      throw new IllegalArgumentException("url must have one port, or one for each host");
    }
    List<Host> hosts = new ArrayList<>();
    for (int i = 0; i < names.length; i++) {
      String port = ports[ports.length == 1 ? 0 : i];
      hosts.add(
          new Host(
              names[i].isEmpty() ? "localhost" : names[i],
              port.isEmpty() ? 5432 : Check.count("in url, port", port, 1, 65_535)));
    }
    return hosts;
  }
}

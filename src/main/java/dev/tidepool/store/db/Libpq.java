package dev.tidepool.store.db;

import io.vertx.core.net.ClientSSLOptions;
import io.vertx.core.net.PemKeyCertOptions;
import io.vertx.core.net.PemTrustOptions;
import io.vertx.pgclient.ChannelBinding;
import io.vertx.pgclient.PgConnectOptions;
import io.vertx.pgclient.SslMode;
import io.vertx.pgclient.SslNegotiation;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Gives a URL's settings the meaning that they have in libpq, as Vert.x's options. */
final class Libpq {
  private Libpq() {}

  /** One for each host. Certificates are read at each connection, so they can be replaced. */
  static List<PgConnectOptions> options(PostgresUrl url) {
    String user = url.get("user", System.getProperty("user.name"));
    PgConnectOptions common =
        new PgConnectOptions()
            .setUser(user)
            .setPassword(url.get("password", ""))
            .setDatabase(url.get("dbname", user))
            .addProperty("application_name", url.get("application_name", "tidepool"));
    Optional.ofNullable(url.get("options"))
        .ifPresent(options -> common.addProperty("options", options));
    secure(common, url);
    return url.hosts().stream()
        .map(host -> new PgConnectOptions(common).setHost(host.name()).setPort(host.port()))
        .toList();
  }

  private static void secure(PgConnectOptions options, PostgresUrl url) {
    String roots =
        url.get("sslrootcert", System.getProperty("user.home") + "/.postgresql/root.crt");
    boolean system = roots.equals("system");
    String mode = url.get("sslmode", system ? "verify-full" : "prefer");
    ClientSSLOptions tls =
        new ClientSSLOptions()
            .setHostnameVerificationAlgorithm(mode.equals("verify-full") ? "HTTPS" : "");
    if (!system && Files.exists(Path.of(roots))) {
      tls.setTrustOptions(new PemTrustOptions().addCertPath(roots));
    } else if (!system && mode.startsWith("verify")) {
      throw new IllegalArgumentException(
          "sslmode="
              + mode
              + " needs a root certificate, and "
              + roots
              + " does not exist; write sslrootcert=FILE, or sslrootcert=system for the JVM's own");
    } else {
      tls.setTrustAll(!system);
    }
    Optional.ofNullable(url.get("sslcrl")).ifPresent(tls.getCrlPaths()::add);
    if (url.get("sslcert") != null || url.get("sslkey") != null) {
      String home = System.getProperty("user.home") + "/.postgresql/postgresql";
      tls.setKeyCertOptions(
          new PemKeyCertOptions()
              .setCertPath(url.get("sslcert", home + ".crt"))
              .setKeyPath(url.get("sslkey", home + ".key")));
    }
    if ("TLSv1.3".equals(url.get("ssl_min_protocol_version"))) {
      tls.setEnabledSecureTransportProtocols(Set.of("TLSv1.3"));
    }
    // What is verified follows from the options above, so Vert.x's own stricter modes add nothing.
    options
        .setSslOptions(tls)
        .setSslMode(mode.startsWith("verify") ? SslMode.REQUIRE : SslMode.of(mode));
    try {
      if (!url.get("channel_binding", "prefer").equals("prefer")) {
        options.setChannelBinding(ChannelBinding.of(url.get("channel_binding")));
      }
      if ("direct".equals(url.get("sslnegotiation"))) {
        options.setSslNegotiation(SslNegotiation.DIRECT);
      }
    } catch (NoClassDefFoundError olderClient) {
      throw new IllegalArgumentException(
          "channel_binding and sslnegotiation need vertx-pg-client 5.2; upgrade Vert.x, or take"
              + " them out of the URL",
          olderClient);
    }
  }
}

package dev.tidepool.store.db;

import io.vertx.core.buffer.Buffer;
import io.vertx.core.net.ClientSSLOptions;
import io.vertx.core.net.PemKeyCertOptions;
import io.vertx.core.net.PemTrustOptions;
import io.vertx.pgclient.ChannelBinding;
import io.vertx.pgclient.PgConnectOptions;
import io.vertx.pgclient.SslMode;
import io.vertx.pgclient.SslNegotiation;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateFactory;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;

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

  private static Buffer read(String setting, String file) {
    try {
      return Buffer.buffer(Files.readAllBytes(Path.of(file)));
    } catch (IOException unreadable) {
      throw new IllegalArgumentException(setting + " cannot be read: " + unreadable, unreadable);
    }
  }

  /** Vert.x would find out only during the handshake, and then never answer. */
  private static void requirePem(String what, Callable<?> parse) {
    try {
      parse.call();
    } catch (Exception malformed) {
      throw new IllegalArgumentException(what + " in PEM form", malformed);
    }
  }

  private static void secure(PgConnectOptions options, PostgresUrl url) {
    String home = url.home + "/.postgresql/";
    String roots = url.get("sslrootcert", home + "root.crt");
    boolean system = roots.equals("system");
    String mode = url.get("sslmode", system ? "verify-full" : "prefer");
    if (system && !url.jdbc && !mode.equals("verify-full")) {
      // Anybody can get a certificate from one of those authorities, so only the host's name
      // protects.
      throw new IllegalArgumentException("sslrootcert=system needs sslmode=verify-full");
    }
    ClientSSLOptions tls =
        new ClientSSLOptions()
            .setHostnameVerificationAlgorithm(mode.equals("verify-full") ? "HTTPS" : "");
    if (!system && Files.exists(Path.of(roots))) {
      Buffer trusted = read("sslrootcert", roots);
      requirePem(
          "sslrootcert, " + roots + ", must be certificates",
          () ->
              CertificateFactory.getInstance("X.509")
                  .generateCertificate(new ByteArrayInputStream(trusted.getBytes())));
      tls.setTrustOptions(new PemTrustOptions().addCertValue(trusted));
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
    String revoked = url.get("sslcrl", home + "root.crl");
    if (url.get("sslcrl") != null || Files.exists(Path.of(revoked))) {
      tls.addCrlValue(read("sslcrl", revoked));
    }
    String certificate = url.get("sslcert", home + "postgresql.crt");
    String key = url.get("sslkey", home + "postgresql.key");
    if (!mode.equals("disable")
        && (url.get("sslcert") != null
            || url.get("sslkey") != null
            || Files.exists(Path.of(certificate)))) {
      PemKeyCertOptions identity =
          new PemKeyCertOptions()
              .setCertValue(read("sslcert", certificate))
              .setKeyValue(read("sslkey", key));
      requirePem(
          "sslcert and sslkey, "
              + certificate
              + " and "
              + key
              + ", must be a certificate and its unencrypted key",
          () -> identity.loadKeyStore(null));
      tls.setKeyCertOptions(identity);
    }
    if ("direct".equals(url.get("sslnegotiation"))
        && List.of("disable", "allow", "prefer").contains(mode)) {
      throw new IllegalArgumentException("sslnegotiation=direct needs sslmode=require or stricter");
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

package dev.tidepool.store.db;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.vertx.pgclient.PgConnectOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PostgresUrlTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          postgresql://ada:a+b$c=d@db/shop                       | ada a+b$c=d shop db:5432
          postgres://ada:p%40ss%2F?#@db:1                        | ada p@ss/?# ada db:1
          postgresql://ada@[::1]:1,two,three:3/my%20shop         | ada env my shop ::1:1 two:5432 three:3
          postgresql:///shop?host=/run/pg&user=ada&password=a=b& | ada a=b shop /run/pg:5432
          postgresql://%2Frun%2Fpg?user=ada&keepalives_idle=5    | ada env ada /run/pg:5432
          postgresql://ada@?host=a,b&port=7&dbname=shop          | ada env shop a:7 b:7
          jdbc:postgresql://db/shop?user=ada&password=a+b        | ada a b shop db:5432
          """)
  void itReadsWhatPsqlAndJdbcTake(String url, String meaning) {
    List<PgConnectOptions> hosts = Libpq.options(new PostgresUrl(url, Map.of("PGPASSWORD", "env")));
    PgConnectOptions first = hosts.get(0);
    assertThat(
            String.join(" ", first.getUser(), first.getPassword(), first.getDatabase())
                + hosts.stream()
                    .map(host -> " " + host.getHost() + ":" + host.getPort())
                    .collect(Collectors.joining()))
        .isEqualTo(meaning);
  }

  @Test
  void theEnvironmentFillsInButNeverWeakensAUrl() {
    PostgresUrl url =
        new PostgresUrl(
            "postgresql://db?ssl=true", Map.of("PGSSLMODE", "disable", "PGSSLCRL", "revoked.pem"));
    assertThat(List.of(url.get("sslmode"), url.get("sslcrl")))
        .containsExactly("require", "revoked.pem");
  }

  @Test
  void aVariableOfLibpqIsFollowedOrRefusedByName() {
    assertThat(
            Libpq.options(
                    new PostgresUrl(
                        "postgresql://db", Map.of("PGOPTIONS", "-c x=1", "PGAPPNAME", "shop")))
                .get(0)
                .getProperties())
        .containsEntry("options", "-c x=1")
        .containsEntry("application_name", "shop");
    assertThatThrownBy(
            () -> new PostgresUrl("postgresql://db", Map.of("PGREQUIREAUTH", "scram-sha-256")))
        .hasMessageContaining("PGREQUIREAUTH");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          postgresql://ada:s3cret/x@db/shop               | write / as %2F
          postgresql://ada:s3cret%@db/shop                | write it as %25
          postgresql://db/shop?sslmode=s3cret             | one of disable, allow
          postgresql://db/shop?service=s3cret             | "service", which the store cannot follow
          postgresql://db/?target_session_attrs=read-only | any, read-write, primary
          postgresql://db/?currentSchema=s3cret';         | a list of schemas
          postgresql://db:0/                              | port must be
          postgresql://?host=a,b,c&port=1,2               | one for each host
          """)
  void aMistakeSaysWhatToWriteAndShowsNoSecret(String url, String advice) {
    assertThatThrownBy(() -> new PostgresUrl(url, Map.of()))
        .hasMessageContaining(advice)
        .hasMessageNotContaining("s3cret")
        .hasNoCause();
  }

  @Test
  void aRootCertificateUnderHomeIsUsedAsLibpqUsesIt(@TempDir Path home) throws IOException {
    Files.writeString(
        Files.createDirectory(home.resolve(".postgresql")).resolve("root.crt"), "not one");
    PostgresUrl url =
        new PostgresUrl("postgresql://db/shop?sslmode=require", Map.of("HOME", home.toString()));
    assertThatThrownBy(() -> Libpq.options(url)).hasMessageContaining(home.toString());
  }

  @ParameterizedTest
  @ValueSource(strings = {"disable", "allow", "prefer", "require", "verify-ca"})
  void theSystemsAuthoritiesAreTrustedOnlyWithTheHostsName(String weak) {
    PostgresUrl url =
        new PostgresUrl("postgresql://db/shop?sslrootcert=system&sslmode=" + weak, Map.of());
    assertThatThrownBy(() -> Libpq.options(url)).hasMessageContaining("needs sslmode=verify-full");
  }
}

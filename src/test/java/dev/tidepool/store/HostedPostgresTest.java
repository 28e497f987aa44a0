package dev.tidepool.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidepool.Postgres;
import dev.tidepool.Tools;
import dev.tidepool.api.TaskStatus.State;
import dev.tidepool.store.db.Schema;
import io.vertx.core.Future;
import io.vertx.core.VertxOptions;
import io.vertx.pgclient.PgConnectOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A server as providers run them: TLS, passwords, a pooler, XA, and roles with few rights. */
class HostedPostgresTest extends StoreFixture {
  private static final String PASSWORD = "a+b$c=d";

  private static Postgres server;
  private final TestDatabase.OnPostgres postgres = new TestDatabase.OnPostgres();

  @BeforeAll
  static void startServer() throws IOException {
    Tools.require(Postgres.binaries(), "postgresql");
    server = new Postgres("max_prepared_transactions = 2");
    for (String name : List.of("server", "stranger")) {
      server
          .command(
              "openssl",
              "req",
              "-x509",
              "-newkey",
              "rsa:2048",
              "-nodes",
              "-days",
              "2",
              "-subj",
              "/CN=" + name,
              "-addext",
              "subjectAltName=IP:127.0.0.1",
              "-keyout",
              "data/" + name + ".key",
              "-out",
              "data/" + name + ".crt")
          .start()
          .onExit()
          .join();
    }
    Files.writeString(
        server.file("data/pg_hba.conf"),
        "host all postgres 127.0.0.1/32 trust\nhost all clear 127.0.0.1/32 password\nhostnossl all secure 127.0.0.1/32 reject\nhost all all 127.0.0.1/32 scram-sha-256");
    server.psql(
        "postgres",
        "ALTER SYSTEM SET ssl = on; CREATE ROLE app LOGIN PASSWORD '%1$s'; CREATE ROLE clear LOGIN PASSWORD '%1$s'; CREATE ROLE secure LOGIN PASSWORD '%1$s'; CREATE ROLE producer LOGIN PASSWORD '%1$s';"
            .formatted(PASSWORD));
    server.crash();
    server.start();
  }

  @AfterAll
  static void stopServer() throws IOException {
    if (server != null) {
      server.close();
    }
  }

  @BeforeEach
  void createDatabase() throws IOException {
    postgres.server = server;
    postgres.create("");
  }

  @Override
  TestDatabase database() {
    return postgres;
  }

  private String address() {
    return "127.0.0.1:" + server.port() + "/" + postgres.name;
  }

  private Future<TaskStore> open(StoreOptions options) {
    pool = node(vertx, poolOptions().setPollIntervalMs(3_600_000));
    return TaskStore.start(pool, options).onSuccess(opened -> store = opened);
  }

  private void assertWorks(StoreOptions options) {
    store = open(options).await();
    String id = store.enqueue(task("note", null, "key", "k")).await();
    assertThat(await(id, State.SUCCEEDED).attempts()).isOne();
  }

  @ParameterizedTest
  @CsvSource({
    "127.0.0.1, '', t",
    "127.0.0.1, sslmode=disable, f",
    "127.0.0.1, sslmode=allow, f",
    "127.0.0.1, sslmode=require, t",
    "127.0.0.1, sslcert=DATA/stranger.crt&sslkey=DATA/stranger.key, t",
    "localhost, sslmode=verify-ca&sslrootcert=DATA/server.crt, t",
    "127.0.0.1, sslmode=verify-full&sslrootcert=DATA/server.crt, t",
    "127.0.0.1, sslmode=prefer&sslrootcert=DATA/stranger.crt, f",
    "localhost, sslmode=verify-full&sslrootcert=DATA/server.crt, refused",
    "127.0.0.1, sslmode=require&sslrootcert=DATA/stranger.crt, refused",
    "127.0.0.1, sslmode=verify-ca&sslrootcert=DATA/missing.crt, refused",
    "127.0.0.1, sslmode=verify-full, refused"
  })
  void sslmodeMeansWhatItDoesToPsql(String host, String query, String encrypted)
      throws IOException {
    String url =
        url().replace("127.0.0.1", host)
            + "?"
            + query.replace("DATA", server.file("data").toString());
    String check =
        "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE datname = current_database() AND application_name = ";
    Process psql =
        server.command("psql", "-qAtc", check + "'psql' AND pid = pg_backend_pid()", url).start();
    String psqlSays = new String(psql.getInputStream().readAllBytes(), UTF_8).strip();
    assertThat(psql.onExit().join().exitValue() == 0 ? psqlSays : "refused").isEqualTo(encrypted);
    Throwable refusal = failureOf(open(new StoreOptions(url)));
    assertThat(refusal == null ? postgres.psql(check + "'tidepool'") : "refused")
        .isEqualTo(encrypted);
    if (refusal != null) {
      assertThat(refusal.getMessage()).containsPattern("certif|name|PKIX");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "clear:a+b$c=d, channel_binding=require, did not authenticate with SCRAM",
    "postgres, channel_binding=require&sslmode=require, did not authenticate with SCRAM",
    "app:a+b$c=d, channel_binding=require&sslmode=disable, did not authenticate with SCRAM",
    "secure:wrong, sslmode=prefer, password authentication failed",
    "app:a+b$c=d, sslcert=DATA/missing.crt&sslkey=DATA/server.key, missing.crt",
    "app:a+b$c=d, sslcert=DATA/server.crt&sslkey=DATA/PG_VERSION, PG_VERSION"
  })
  void aConnectionThatIsUnsafeOrCannotWorkIsRefusedWithItsCause(
      String login, String query, String cause) {
    String url =
        "postgresql://"
            + login
            + "@"
            + address()
            + "?"
            + query.replace("DATA", server.file("data").toString());
    assertThat(failureOf(open(new StoreOptions(url)))).hasMessageContaining(cause);
  }

  @Test
  void itReconnectsWithTlsWhileTheApplicationKeepsAllOfVertxsWorkers() {
    IntStream.range(0, VertxOptions.DEFAULT_WORKER_POOL_SIZE)
        .forEach(i -> vertx.executeBlocking(() -> gate.await(1, TimeUnit.HOURS), false));
    assertWorks(new StoreOptions(url() + "?sslmode=require"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "postgresql://app:a+b$c=d@HOST?options=-c%20search_path%3Dqueue&sslmode=require&channel_binding=require",
        "jdbc:postgresql://HOST?user=app&password=a%2Bb$c=d&currentSchema=queue&tcpKeepAlive=true"
      })
  void passwordsAndSchemasAreReadFromEitherKindOfUrl(String url) throws IOException {
    postgres.psql("CREATE SCHEMA queue AUTHORIZATION app");
    assertWorks(new StoreOptions(url.replace("HOST", address())));
    assertThat(postgres.psql("SELECT state FROM queue.tidepool_task")).isEqualTo("succeeded");
  }

  @Test
  void aSupplierIsAskedForEachConnectionSoAPasswordCanRotate() throws Exception {
    String role = postgres.name;
    postgres.psql(
        "CREATE ROLE %1$s LOGIN PASSWORD 'one'; GRANT ALL ON SCHEMA public TO %1$s"
            .formatted(role));
    AtomicReference<String> password = new AtomicReference<>("one");
    assertWorks(
        StoreOptions.connectingWith(
            () ->
                Future.succeededFuture(
                    PgConnectOptions.fromUri(url()).setUser(role).setPassword(password.get()))));
    password.set("two");
    postgres.psql(
        "ALTER ROLE %1$s PASSWORD 'two'; SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE usename = '%1$s';"
                .formatted(role)
            + "INSERT INTO tidepool_task (type, id) VALUES ('note', 'after')");
    assertThat(take(2)).endsWith("after");
  }

  @Test
  void aNodeNeedsOnlyTheManualsGrantsAndAProducerOnlyInsert() throws Exception {
    StoreOptions asApp = new StoreOptions("postgresql://app@" + address()).setPassword(PASSWORD);
    assertThat(failureOf(open(asApp)))
        .hasMessageContainingAll(
            "permission denied",
            "V1__tidepool.sql and V2__tidepool.sql and V3",
            "migrations postgresql --after 0");
    Flyway.configure()
        .dataSource(postgres.jdbcUrl(), null, null)
        .locations("dev/tidepool/store/postgresql")
        .load()
        .migrate();
    postgres.psql("GRANT SELECT ON tidepool_schema TO app");
    assertThat(failureOf(open(asApp)))
        .hasMessageContaining("must be granted SELECT on tidepool_task");
    postgres.psql(
        Files.readAllLines(Path.of("docs/postgresql.md")).stream()
            .filter(line -> line.startsWith("GRANT"))
            .collect(Collectors.joining("\n")));
    assertThat(
            postgres.psql(
                "SELECT count(*) FROM pg_proc WHERE proname LIKE 'tidepool%' AND prosecdef AND has_function_privilege('producer', oid, 'EXECUTE')"))
        .isEqualTo("0");
    postgres.psql("REVOKE EXECUTE ON FUNCTION tidepool_mend FROM PUBLIC");
    assertWorks(asApp);
    try (Connection producer =
        DriverManager.getConnection("jdbc:postgresql://" + address(), "producer", PASSWORD)) {
      producer
          .createStatement()
          .execute(
              "INSERT INTO tidepool_task (type, id, key, options) VALUES ('note', 'a', 'k', '{}') ON CONFLICT DO NOTHING");
    }
    assertThat(take(2)).endsWith("a");
  }

  @Test
  void theGrantsOfFormat3AreEnoughAfterTheOwnersUpgrade() throws IOException {
    postgres.restore(3);
    postgres.psql(
        "GRANT SELECT ON tidepool_schema TO app; GRANT SELECT, INSERT, UPDATE, DELETE ON tidepool_task, tidepool_key_note, tidepool_type, tidepool_schedule TO app");
    postgres.psql("BEGIN;" + Schema.migration("postgresql", 4) + "COMMIT;");
    assertWorks(new StoreOptions("postgresql://app@" + address()).setPassword(PASSWORD));
  }

  @Test
  void aMigrationByHandGivesWayToALongReader() throws Exception {
    postgres.restore(3);
    try (Connection reader = transaction();
        Connection owner = transaction()) {
      reader.createStatement().execute("SELECT FROM tidepool_task");
      for (String script :
          List.of(Schema.preamble("postgresql"), Schema.migration("postgresql", 4))) {
        assertThatThrownBy(() -> owner.createStatement().execute(script))
            .hasMessageContaining("lock timeout");
        owner.rollback();
      }
    }
  }

  @Test
  void aTransactionWithATaskCanBePrepared() throws Exception {
    assertWorks(storeOptions());
    postgres.psql(
        "BEGIN; INSERT INTO tidepool_task (type, id) VALUES ('note', 'xa'); PREPARE TRANSACTION 'xa'; COMMIT PREPARED 'xa';");
    assertThat(take(2)).endsWith("xa");
  }

  @ParameterizedTest
  @ValueSource(strings = {"transaction", "session"})
  void itWorksThroughPgBouncer(String mode) throws Exception {
    Path program =
        Tools.require(
            Optional.of(Path.of("/usr/sbin/pgbouncer")).filter(Files::isExecutable), "pgbouncer");
    int port = Postgres.freePort();
    Files.writeString(server.file("users.txt"), "\"postgres\" \"\"");
    Files.writeString(
        server.file("pgbouncer.ini"),
        """
        [databases]
        * = host=127.0.0.1 port=%d
        [pgbouncer]
        listen_addr = 127.0.0.1
        listen_port = %d
        unix_socket_dir =
        auth_type = trust
        auth_file = users.txt
        pool_mode = %s
        default_pool_size = %d
        server_round_robin = 1
        log_connections = 0
        log_disconnections = 0
        """
            .formatted(server.port(), port, mode, mode.equals("session") ? 8 : 2));
    Process pooler = server.command(program.toString(), "pgbouncer.ini").start();
    try {
      assertThat(pooler.inputReader(UTF_8).lines().anyMatch(line -> line.contains("process up")))
          .isTrue();
      assertWorks(
          new StoreOptions("postgresql://postgres@127.0.0.1:" + port + "/" + postgres.name));
      postgres.psql(
          "INSERT INTO tidepool_task (type, key) SELECT 'note', n % 7 FROM generate_series(1, 500) n");
      assertThat(take(501)).doesNotHaveDuplicates();
      pool.close().await();
      assertThat(postgres.psql("SELECT DISTINCT state FROM tidepool_task")).isEqualTo("succeeded");
      assertThat(logged).isEmpty();
    } finally {
      pooler.descendants().forEach(ProcessHandle::destroyForcibly);
      pooler.destroyForcibly().waitFor();
    }
  }
}

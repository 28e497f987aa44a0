package dev.tidepool.metrics;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.PoolFixture;
import dev.tidepool.ThreadPoolManager;
import dev.tidepool.Tools;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.store.NewTask;
import dev.tidepool.store.StoreOptions;
import dev.tidepool.store.TaskStore;
import dev.tidepool.store.TestDatabase;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.json.JsonObject;
import io.vertx.micrometer.Label;
import io.vertx.micrometer.MicrometerMetricsFactory;
import io.vertx.micrometer.MicrometerMetricsOptions;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PoolMetricsTest extends PoolFixture {
  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);

  @RegisterExtension final TestDatabase.OnSqlite sqlite = new TestDatabase.OnSqlite();
  private TaskStore store;

  @BeforeEach
  void bind() {
    use(
        Vertx.builder()
            .with(
                new VertxOptions()
                    .setMetricsOptions(
                        new MicrometerMetricsOptions().setEnabled(true).addLabels(Label.POOL_NAME)))
            .withMetrics(new MicrometerMetricsFactory(registry))
            .build());
    pool = ThreadPoolManager.create(vertx, options(1, 2));
    store = TaskStore.start(pool, new StoreOptions(sqlite.url()).setLeaseMs(1_000)).await();
    PoolMetrics.bind(pool, registry);
  }

  private void useSharedDownstream() {
    pool.register("report", new TypeOptions().setDownstream("db"));
    pool.submit("report", () -> 1, new TaskOptions().setTenant("some-tenant")).await();
    awaitStats(stats -> stats.getJsonObject("downstreams").containsKey("db"));
  }

  @Test
  void aSharedDownstreamShowsItsTypesAndItsLimitButNoTenant() {
    useSharedDownstream();
    assertThat(registry.scrape())
        .contains(
            "tidepool_downstream_limit{downstream=\"db\",pool=\"pool\"} 2",
            "tidepool_downstream_member{downstream=\"db\",known=\"named\",pool=\"pool\",type=\"report\"} 1",
            "tidepool_type_outage{pool=\"pool\",type=\"report\"} 0")
        .doesNotContain("some-");
    pool.close().await();
    assertThat(registry.scrape()).doesNotContain("tidepool_downstream");
  }

  @Test
  void outcomesAndTimesAreTaggedByRegisteredTypeOnly() {
    pool.register("echo", TaskContext::id);
    pool.submit("echo", new JsonObject(), new TaskOptions().setId("some-id").setKey("some-key"))
        .await();
    failureOf(pool.submit("some-typo", new JsonObject()));
    // The only worker that has run anything records its times before it takes this.
    pool.resize(1, 1).await();
    pool.submit(() -> 1).await();
    assertThat(registry.scrape())
        .contains(
            "tidepool_tasks_total{outcome=\"succeeded\",pool=\"pool\",type=\"echo\"} 1",
            "tidepool_run_seconds_bucket{pool=\"pool\",type=\"echo\",le=\"+Inf\"} 1",
            "tidepool_rejected_total{pool=\"pool\"} 1")
        .contains(
            "tidepool_type_limit{pool=\"pool\",type=\"echo\"} 1",
            "tidepool_type_pace{pool=\"pool\",type=\"echo\"} +Inf",
            "tidepool_shed_total{pool=\"pool\",type=\"echo\"} 0",
            "tidepool_throttled_total{pool=\"pool\",type=\"echo\"} 0")
        .doesNotContain("some-");
  }

  @Test
  void aStoredBacklogShowsByTypeWithItsAge() {
    store
        .enqueue(
            List.of(
                new NewTask("gone", new JsonObject()),
                new NewTask("gone", new JsonObject(), new TaskOptions().setDelayMs(3_600_000))))
        .await();
    sqlite
        .connect(vertx)
        .query("UPDATE tidepool_task SET created_at = created_at - 3600000")
        .execute()
        .await();
    awaitStats(stats -> stats.getDouble("oldestWaitMs") >= 3_600_000);
    assertThat(registry.scrape())
        .contains(
            "tidepool_oldest_wait_seconds{pool=\"pool\"} 360",
            "tidepool_type_oldest_wait_seconds{pool=\"pool\",type=\"gone\"} 360",
            "tidepool_type_stored{pool=\"pool\",state=\"due\",type=\"gone\"} 1",
            "tidepool_type_stored{pool=\"pool\",state=\"not_due\",type=\"gone\"} 1",
            "tidepool_type_unclaimed{pool=\"pool\",type=\"gone\"} 1",
            "tidepool_store_up{pool=\"pool\"} 1");
  }

  @Test
  void growingAndShrinkingAddsNoMeterAndClosingRemovesThePools() {
    List<String> before = poolMeters();
    for (int i = 0; i < 1_000; i++) {
      pool.resize(2 + i % 5, 8).await();
      pool.resize(1, 1).await();
    }
    assertThat(poolMeters()).isNotEmpty().containsExactlyInAnyOrderElementsOf(before);
    pool.close().await();
    assertThat(registry.scrape()).doesNotContain("tidepool", "pool-worker");
  }

  @Test
  void promtoolAcceptsTheScrapeAndTheAlerts() throws Exception {
    String promtool = Tools.onPath("promtool", "prometheus").toString();
    String own =
        registry
            .scrape()
            .lines()
            .filter(line -> line.contains("tidepool_"))
            .collect(Collectors.joining("\n", "", "\n"));
    for (List<String> command :
        List.of(
            List.of(promtool, "check", "metrics"),
            List.of(promtool, "check", "rules", "conf/alerts.yaml"),
            List.of(promtool, "test", "rules", "src/test/resources/alerts-test.yaml"))) {
      Process check = new ProcessBuilder(command).redirectErrorStream(true).start();
      try (OutputStream in = check.getOutputStream()) {
        in.write(command.contains("metrics") ? own.getBytes(UTF_8) : new byte[0]);
      }
      String output = new String(check.getInputStream().readAllBytes(), UTF_8);
      assertThat(check.waitFor()).as(output).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"conf/alerts.yaml", "conf/grafana-dashboard.json", "docs/metrics.md"})
  void everyMetricThatIsNamedExists(Path file) throws IOException {
    useSharedDownstream();
    String scrape = registry.scrape();
    assertThat(
            Pattern.compile("tidepool_\\w+")
                .matcher(Files.readString(file))
                .results()
                .map(name -> name.group()))
        .isNotEmpty()
        .allMatch(name -> scrape.contains("\n" + name + "{"));
  }

  /** The bus makes its own few meters on first use. */
  private List<String> poolMeters() {
    return registry.getMeters().stream()
        .map(meter -> meter.getId().toString())
        .filter(id -> !id.contains("vertx.eventbus"))
        .toList();
  }

  @Test
  void aPoolThatFailedToStartLeavesItsMetersToTheNext() {
    ThreadPoolManager failed = ThreadPoolManager.create(vertx, options(1, 7));
    PoolMetrics.bind(failed, registry);
    assertThat(failureOf(failed.start())).hasMessageContaining("already running");
    assertThat(registry.get("tidepool.max.workers").gauge().value()).isEqualTo(2);
    pool.close().await();
    pool = ThreadPoolManager.create(vertx, options(1, 9));
    PoolMetrics.bind(pool, registry);
    pool.start().await();
    assertThat(registry.get("tidepool.max.workers").gauge().value()).isEqualTo(9);
  }
}

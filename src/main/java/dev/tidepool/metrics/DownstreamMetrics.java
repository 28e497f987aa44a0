package dev.tidepool.metrics;

import dev.tidepool.api.PoolStats;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.ToIntFunction;

/** The meters of shared downstreams, which come and go as lines are found. Safe on any thread. */
final class DownstreamMetrics {
  private final MeterRegistry registry;
  private final Tags poolTag;
  private final Map<MultiGauge, ToIntFunction<PoolStats.Downstream>> figures;
  private final MultiGauge members;

  /** The gauges read from this, so that none has to be registered anew when its value changes. */
  private volatile Map<String, PoolStats.Downstream> latest = Map.of();

  private boolean closed;

  DownstreamMetrics(MeterRegistry registry, Tags poolTag) {
    this.registry = registry;
    this.poolTag = poolTag;
    figures =
        Map.of(
            gauge("limit", "Tasks that may call a downstream at once"), PoolStats.Downstream::limit,
            gauge("running", "Tasks that call a downstream"), PoolStats.Downstream::active,
            gauge("kept", "Places kept for a downstream's modest types"),
                PoolStats.Downstream::kept);
    members = gauge("member", "1 for each type that shares a downstream");
  }

  private MultiGauge gauge(String name, String help) {
    return MultiGauge.builder("tidepool.downstream." + name)
        .description(help)
        .tags(poolTag)
        .register(registry);
  }

  synchronized void update(PoolStats stats) {
    show(closed ? Map.of() : stats.downstreams());
  }

  synchronized void close() {
    closed = true;
    show(Map.of());
  }

  private void show(Map<String, PoolStats.Downstream> downstreams) {
    latest = downstreams;
    figures.forEach(
        (gauge, figure) ->
            gauge.register(
                downstreams.keySet().stream()
                    .map(
                        name ->
                            MultiGauge.Row.of(
                                Tags.of("downstream", name), () -> read(name, figure)))
                    .toList()));
    List<MultiGauge.Row<?>> rows = new ArrayList<>();
    downstreams.forEach(
        (name, downstream) -> {
          for (String type : downstream.types()) {
            String known = downstream.found().contains(type) ? "found" : "named";
            rows.add(
                MultiGauge.Row.of(Tags.of("downstream", name, "type", type, "known", known), 1));
          }
        });
    members.register(rows);
  }

  private int read(String name, ToIntFunction<PoolStats.Downstream> figure) {
    PoolStats.Downstream downstream = latest.get(name);
    return downstream == null ? 0 : figure.applyAsInt(downstream);
  }
}

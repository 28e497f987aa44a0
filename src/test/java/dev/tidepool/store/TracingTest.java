package dev.tidepool.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.tracing.PoolTracing;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator;
import io.opentelemetry.context.propagation.ContextPropagators;
import io.opentelemetry.sdk.OpenTelemetrySdk;
import io.opentelemetry.sdk.common.CompletableResultCode;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.data.SpanData;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import io.opentelemetry.sdk.trace.export.SpanExporter;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class TracingTest extends StoreFixture {
  @RegisterExtension final TestDatabase.OnSqlite sqlite = new TestDatabase.OnSqlite();

  @Override
  TestDatabase database() {
    return sqlite;
  }

  private final BlockingQueue<SpanData> spans = new LinkedBlockingQueue<>();
  private final OpenTelemetrySdk telemetry =
      OpenTelemetrySdk.builder()
          .setPropagators(ContextPropagators.create(W3CTraceContextPropagator.getInstance()))
          .setTracerProvider(
              SdkTracerProvider.builder()
                  .addSpanProcessor(SimpleSpanProcessor.create(new Collector()))
                  .build())
          .build();

  private final class Collector implements SpanExporter {
    @Override
    public CompletableResultCode export(Collection<SpanData> ended) {
      spans.addAll(ended);
      return flush();
    }

    @Override
    public CompletableResultCode flush() {
      return CompletableResultCode.ofSuccess();
    }

    @Override
    public CompletableResultCode shutdown() {
      return flush();
    }
  }

  @Test
  void aStoredTaskCarriesItsHeadersAndContinuesItsTraceOnAnotherNode() throws Exception {
    pool = ThreadPoolManager.create(vertx, poolOptions());
    PoolTracing.bind(pool, telemetry);
    store = TaskStore.start(pool, storeOptions()).await();
    Span request = telemetry.getTracer("test").spanBuilder("request").startSpan();
    io.opentelemetry.context.Context.root()
        .with(request)
        .wrap(
            () ->
                store
                    .enqueue(
                        new NewTask(
                            "send",
                            new JsonObject(),
                            new TaskOptions()
                                .setMaxAttempts(2)
                                .setBackoffMs(1)
                                .putHeader("tenant", "€")))
                    .await())
        .call();
    long enqueuedAt = System.currentTimeMillis();

    ThreadPoolManager other =
        otherNode(poolOptions())
            .register(
                "send",
                task -> {
                  ran.add(
                      task.headers().get("tenant") + Span.current().getSpanContext().getSpanId());
                  if (task.attempt() == 1) {
                    throw new IOException("boom");
                  }
                  return null;
                });
    PoolTracing.bind(other, telemetry);
    TaskStore.start(other, storeOptions()).await();
    List<SpanData> all = List.of(spans.take(), spans.take(), spans.take(), spans.take());
    assertThat(all)
        .extracting(SpanData::getName)
        .containsExactly("wait send", "process send", "wait send", "process send");
    assertThat(all)
        .allMatch(
            span ->
                span.getParentSpanContext()
                    .getSpanId()
                    .equals(request.getSpanContext().getSpanId()));
    assertThat(all.get(0).getEndEpochNanos() - all.get(0).getStartEpochNanos()).isPositive();
    assertThat(all.get(0).getEndEpochNanos() / 1_000_000).isGreaterThanOrEqualTo(enqueuedAt);
    assertThat(
            List.of(all.get(1).getStatus().getStatusCode(), all.get(3).getStatus().getStatusCode()))
        .containsExactly(StatusCode.ERROR, StatusCode.UNSET);
    assertThat(all.get(1).getAttributes().asMap().toString())
        .contains(
            "messaging.operation.name=process",
            "messaging.operation.type=process",
            "error.type=java.");
    assertThat(ran).containsExactly("€" + all.get(1).getSpanId(), "€" + all.get(3).getSpanId());
  }
}

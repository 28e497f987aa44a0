package dev.tidepool.tracing;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.ITask;
import dev.tidepool.api.Retry;
import dev.tidepool.api.TaskContext;
import dev.tidepool.pool.Pool;
import dev.tidepool.util.Failures;
import dev.tidepool.verticle.Task;
import io.opentelemetry.api.OpenTelemetry;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanBuilder;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.Scope;
import io.opentelemetry.context.propagation.TextMapGetter;
import io.opentelemetry.context.propagation.TextMapPropagator;
import io.vertx.core.Vertx;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Lets a stored task continue the trace of whoever enqueued it, on whichever node runs it. A task
 * in memory needs none of this: it runs in its submitter's context.
 */
public final class PoolTracing {
  private static final TextMapGetter<Map<String, String>> HEADERS =
      new TextMapGetter<>() {
        @Override
        public Iterable<String> keys(Map<String, String> headers) {
          return headers.keySet();
        }

        @Override
        public @Nullable String get(@Nullable Map<String, String> headers, String name) {
          return headers == null ? null : headers.get(name);
        }
      };

  private final String pool;
  private final Tracer tracer;
  private final TextMapPropagator propagator;

  private PoolTracing(String pool, OpenTelemetry telemetry) {
    this.pool = pool;
    tracer = telemetry.getTracer("dev.tidepool");
    propagator = telemetry.getPropagators().getTextMapPropagator();
  }

  /** Call it on every node that enqueues or runs the pool's tasks, before the pool starts. */
  public static void bind(ThreadPoolManager pool, OpenTelemetry telemetry) {
    Pool service = Pool.of(pool);
    service.members.attach(
        service.members.of(Vertx.currentContext()),
        PoolTracing.class,
        () -> new PoolTracing(pool.name(), telemetry).install(service));
  }

  private Runnable install(Pool service) {
    service.traceHeaders = this::headers;
    Runnable removeHook = service.runtime.hooks.add(this::around);
    return () -> {
      service.traceHeaders = Map::of;
      removeHook.run();
    };
  }

  private Map<String, String> headers() {
    Map<String, String> headers = new HashMap<>();
    propagator.inject(
        Context.current(), headers, (carrier, name, value) -> headers.put(name, value));
    return headers;
  }

  @SuppressWarnings("try") // A scope is only ever closed.
  private void around(TaskContext task, ITask body) throws Throwable {
    if (!(task instanceof Task stored && stored.waitingSince() > 0)) {
      body.executeTask();
      return;
    }
    Context parent = propagator.extract(Context.root(), task.headers(), HEADERS);
    // Without a parent, the wait would be a trace of its own.
    if (Span.fromContext(parent).getSpanContext().isValid()) {
      span("wait", task, parent)
          .setStartTimestamp(stored.waitingSince(), MILLISECONDS)
          .startSpan()
          .end();
    }
    Span attempt =
        span("process", task, parent)
            .setSpanKind(SpanKind.CONSUMER)
            .setAttribute("messaging.operation.type", "process")
            .startSpan();
    try (Scope unused = parent.with(attempt).makeCurrent()) {
      body.executeTask();
      if (task.isCancelled()) {
        attempt
            .setStatus(StatusCode.ERROR, "the attempt was called off")
            .setAttribute("error.type", "cancelled");
      }
    } catch (Throwable thrown) {
      Throwable failure =
          thrown instanceof Retry && thrown.getCause() != null ? thrown.getCause() : thrown;
      attempt
          .setStatus(StatusCode.ERROR)
          .setAttribute("error.type", failure.getClass().getName())
          .recordException(Failures.printable(failure));
      throw thrown;
    } finally {
      attempt.end();
    }
  }

  private SpanBuilder span(String operation, TaskContext task, Context parent) {
    return tracer
        .spanBuilder(operation + " " + task.type())
        .setParent(parent)
        .setAttribute("messaging.system", "tidepool")
        .setAttribute("messaging.operation.name", operation)
        .setAttribute("messaging.destination.name", pool)
        .setAttribute("messaging.message.id", task.id())
        .setAttribute("tidepool.attempt", task.attempt());
  }
}

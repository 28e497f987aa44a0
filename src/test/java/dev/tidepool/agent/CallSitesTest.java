package dev.tidepool.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.adopt.Adoption;
import dev.tidepool.api.TaskContext;
import io.reactivex.rxjava3.core.Single;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.kotlin.coroutines.VertxCoroutineKt;
import io.vertx.rxjava3.RxHelper;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import javax.tools.ToolProvider;
import kotlin.coroutines.Continuation;
import kotlin.coroutines.CoroutineContext;
import kotlin.coroutines.EmptyCoroutineContext;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each call returns the name under which it runs. */
class CallSitesTest {
  private final Vertx vertx = Adopted.vertx("observe", new VertxOptions());

  @AfterEach
  void close() {
    vertx.close().await();
  }

  private static String name() {
    return TaskContext.current().type().replace("CallSitesTest.", "");
  }

  @Test
  void inOneMethod() {
    assertThat(vertx.executeBlocking(() -> name()).await()).isEqualTo("inOneMethod");
    assertThat(vertx.executeBlocking(() -> name(), false).await()).isEqualTo("inOneMethod.2");
    assertThat(vertx.executeBlocking(CallSitesTest::name).await()).isEqualTo("inOneMethod.3");
    Callable<String> anonymous =
        new Callable<>() {
          @Override
          public String call() {
            return name();
          }
        };
    assertThat(vertx.executeBlocking(anonymous).await()).isEqualTo("inOneMethod.4");
    assertThat(vertx.executeBlocking(new Report()).await()).isEqualTo("Report");
    assertThat(Adopted.awaitType(vertx, "CallSitesTest.inOneMethod", 1).conclusion())
        .matches("CallSitesTest.inOneMethod \\(CallSitesTest.java:[0-9]+\\) has shown .*");
  }

  private static final class Report implements Callable<String> {
    @Override
    public String call() {
      return name();
    }
  }

  private <T> Future<T> blocking(Callable<T> call) {
    return vertx.executeBlocking(() -> call.call(), false);
  }

  private <T> Future<T> passedOn(Callable<T> call) {
    return vertx.executeBlocking(call);
  }

  private <T> Future<T> withConnection(Function<String, T> query) {
    return blocking(() -> query.apply("connection"));
  }

  private Future<String> withCallback(Consumer<String> callback) {
    return vertx.executeBlocking(
        () -> {
          callback.accept("done");
          return name();
        });
  }

  @Test
  void helped() {
    assertThat(blocking(() -> name()).await()).isEqualTo("helped");
    assertThat(passedOn(() -> name()).await()).isEqualTo("helped.2");
    assertThat(withCallback(done -> {}).await()).isEqualTo("withCallback");
  }

  @Test
  void helpedTwice() {
    assertThat(withConnection(connection -> name()).await()).isEqualTo("helpedTwice");
  }

  @Test
  void wrappedByTheJdk() {
    AtomicReference<String> name = new AtomicReference<>();
    vertx.executeBlocking(Executors.callable(() -> name.set(name()))).await();
    assertThat(name).hasValue("wrappedByTheJdk");
  }

  @Test
  void rx() {
    io.vertx.rxjava3.core.Vertx rx = io.vertx.rxjava3.core.Vertx.newInstance(vertx);
    assertThat(rx.rxExecuteBlocking(() -> name()).blockingGet()).isEqualTo("rx");
    assertThat(
            Single.fromCallable(() -> name())
                .map(String::strip)
                .subscribeOn(RxHelper.blockingScheduler(vertx))
                .map(String::trim)
                .blockingGet())
        .isEqualTo("rx.2");
  }

  @Test
  void rxObserved() {
    assertThat(
            Single.just(1)
                .observeOn(RxHelper.blockingScheduler(vertx, false))
                .map(one -> name())
                .blockingGet())
        .isEqualTo("rxObserved");
  }

  private Executor workers() {
    return this::onWorker;
  }

  private void onWorker(Runnable command) {
    vertx.executeBlocking(
        () -> {
          command.run();
          return null;
        },
        false);
  }

  @Test
  void mutiny() {
    Uni<String> call = Uni.createFrom().item(() -> name()).map(String::strip);
    assertThat(call.runSubscriptionOn(workers()).await().indefinitely()).isEqualTo("mutiny");
  }

  @Test
  void kotlin() {
    Promise<Object> name = Promise.promise();
    vertx.runOnContext(
        begin -> {
          Object atOnce = VertxCoroutineKt.awaitBlocking(() -> name(), new Resumes(name));
          if (atOnce instanceof String) {
            name.complete(atOnce);
          }
        });
    assertThat(name.future().await()).isEqualTo("kotlin");
  }

  private record Resumes(Promise<Object> promise) implements Continuation<Object> {
    @Override
    public CoroutineContext getContext() {
      return EmptyCoroutineContext.INSTANCE;
    }

    @Override
    public void resumeWith(Object result) {
      promise.complete(result);
    }
  }

  private static Callable<String> first(CountDownLatch gate) {
    return () -> nameAfter(gate);
  }

  private static Callable<String> second(CountDownLatch gate) {
    return () -> nameAfter(gate);
  }

  private static String nameAfter(CountDownLatch gate) throws InterruptedException {
    gate.await();
    return name();
  }

  @Test
  void twinsThatAreMadeElsewhereAreToldApartOnceTheyHaveBeenSeenToRun() {
    CountDownLatch gate = new CountDownLatch(1);
    List<Callable<String>> twins = List.of(first(gate), second(gate));
    for (Callable<String> twin : twins) {
      vertx.executeBlocking(twin, false);
      while (CallSite.OF_CLASS.get(twin.getClass()).name().line() == null
          && !Thread.currentThread().isInterrupted()) {
        Thread.onSpinWait();
      }
    }
    gate.countDown();
    assertThat(twins.stream().map(twin -> vertx.executeBlocking(twin).await()))
        .containsExactly("first", "second");
  }

  @Test
  void aNameSurvivesEditsElsewhereInItsFile(@TempDir Path folder) throws Exception {
    String source =
        """
        import io.vertx.core.Vertx;
        public class Orders implements java.util.function.Consumer<Vertx> {
          %s
          public void accept(Vertx vertx) {
            %s
            vertx.executeBlocking(() -> 1L).await();
            new Object() { void load() { vertx.executeBlocking(() -> 2.5).await(); } }.load();
          }
        }""";
    assertThat(namesIn(source.formatted("", ""), folder.resolve("before")))
        .containsExactly("Orders.accept (Orders.java:6)", "Orders.accept.2.load (Orders.java:7)");
    String edited =
        source.formatted(
            "Object more(Vertx v) {\n v.executeBlocking(() -> 0);\n return new Object() {}; }",
            "vertx.setTimer(1, id -> {});\n");
    assertThat(namesIn(edited, folder.resolve("after")))
        .containsExactly("Orders.accept (Orders.java:9)", "Orders.accept.2.load (Orders.java:10)");
  }

  @SuppressWarnings("unchecked")
  private static List<String> namesIn(String source, Path folder) throws Exception {
    Path file = Files.writeString(Files.createDirectories(folder).resolve("Orders.java"), source);
    assertThat(
            ToolProvider.getSystemJavaCompiler()
                .run(null, null, null, "-proc:none", file.toString()))
        .isZero();
    Vertx own = Adopted.vertx("observe", new VertxOptions());
    try (URLClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
      ((Consumer<Vertx>) loader.loadClass("Orders").getConstructor().newInstance()).accept(own);
      return Adoption.pool(own).orElseThrow().stats().types().values().stream()
          .map(type -> type.conclusion().replaceAll(" has shown .*", ""))
          .filter(title -> title.startsWith("Orders"))
          .toList();
    } finally {
      own.close().await();
    }
  }
}

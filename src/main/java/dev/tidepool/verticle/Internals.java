package dev.tidepool.verticle;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.tidepool.util.Guard;
import io.netty.channel.EventLoopGroup;
import io.vertx.core.Closeable;
import io.vertx.core.Context;
import io.vertx.core.Deployable;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.ThreadingModel;
import io.vertx.core.Vertx;
import io.vertx.core.WorkerExecutor;
import io.vertx.core.impl.future.FutureImpl;
import io.vertx.core.internal.CloseFuture;
import io.vertx.core.internal.ContextInternal;
import io.vertx.core.internal.VertxInternal;
import io.vertx.core.internal.WorkerExecutorInternal;
import io.vertx.core.internal.WorkerPool;
import io.vertx.core.internal.deployment.Deployment;
import io.vertx.core.internal.deployment.DeploymentContext;
import io.vertx.core.spi.VertxThreadFactory;
import io.vertx.core.spi.context.storage.ContextLocal;
import io.vertx.core.spi.transport.Transport;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Every use of Vert.x's internal API, so that an upgrade has one file to check. Only what has the
 * same signature in 5.0, 5.1 and 5.2 may stand here.
 */
public final class Internals {
  private static final String FUTURES = "io.vertx.core.impl.future";

  private static final ThreadLocal<Boolean> MAKES_PRIVATE_THREAD =
      ThreadLocal.withInitial(() -> false);

  private Internals() {}

  /**
   * Tries what a pool needs, so that a Vert.x which lacks it throws now and not at the first task.
   */
  public static void check(Vertx vertx) {
    Module ours = Internals.class.getModule();
    if (!Vertx.class.getModule().isExported(FUTURES, ours)) {
      throw new IllegalStateException(
          "on the module path, Tidepool needs the JVM option --add-exports io.vertx.core/"
              + FUTURES
              + "="
              + (ours.isNamed() ? ours.getName() : "ALL-UNNAMED"));
    }
    Context context = withoutDeployment(vertx.getOrCreateContext());
    new ContextFuture<>(context).settle(bodyContext(null, context), null);
    leave(context, enter(context));
    topLevelDeployments(vertx);
    deploymentOf(context);
    MethodType pool = MethodType.methodType(WorkerPool.class);
    try {
      MethodHandles.lookup().findVirtual(WorkerExecutorInternal.class, "pool", pool);
    } catch (ReflectiveOperationException missing) {
      throw new LinkageError(missing.toString(), missing);
    }
  }

  /**
   * A future whose listeners run on a context or, without one, on the completing thread. Vert.x
   * casts the futures that it composes to its own class, so one with more methods must extend that.
   */
  @SuppressWarnings("NullAway") // A result may be null.
  public static class ContextFuture<T extends @Nullable Object> extends FutureImpl<T> {
    public ContextFuture(@Nullable Context context) {
      super((ContextInternal) context);
    }

    public final void settle(T result, @Nullable Throwable failure) {
      try {
        if (failure == null) {
          tryComplete(result);
        } else {
          tryFail(failure);
        }
      } catch (RejectedExecutionException contextIsGone) {
        // The future is complete all the same; its listeners went with their verticle.
      }
    }

    /** Enters the context as Vert.x would for the listeners, but without making a task to do so. */
    public final void settleOnItsLoop(T result, @Nullable Throwable failure) {
      ContextInternal own = context();
      ContextInternal previous = own.beginDispatch();
      try {
        if (failure == null) {
          tryComplete(result);
        } else {
          tryFail(failure);
        }
      } catch (Throwable ofListener) {
        own.reportException(ofListener);
      } finally {
        own.endDispatch(previous);
      }
    }

    /** Settles after what its context has queued so far, or at once if that is gone. */
    public final void settleInTurn(T result, @Nullable Throwable failure) {
      if (!tryRunOn(context(), () -> settle(result, failure))) {
        settle(result, failure);
      }
    }
  }

  /** Queues the action. Returns false if there is no context, or its Vert.x has closed. */
  static boolean tryRunOn(@Nullable Context context, Runnable action) {
    if (context == null) {
      return false;
    }
    try {
      context.runOnContext(ignored -> action.run());
      return true;
    } catch (RejectedExecutionException vertxIsClosed) {
      return false;
    }
  }

  /**
   * The context for a task's body: always that of an event loop. On a worker's context, a body that
   * waits for a Vert.x future would wait for itself, and its clients would close with the worker.
   */
  static Context bodyContext(@Nullable Context submitter, Context home) {
    if (submitter != null && submitter.isEventLoopContext()) {
      return submitter;
    }
    ContextInternal fresh = ((ContextInternal) home).duplicate();
    if (submitter != null) {
      for (ContextLocal<?> local : fresh.owner().contextLocals()) {
        copy(local, submitter, fresh);
      }
    }
    return fresh;
  }

  private static <T> void copy(ContextLocal<T> local, Context from, Context to) {
    to.putLocal(local, from.getLocal(local));
  }

  static Executor eventLoop(Context context) {
    return ((ContextInternal) context).nettyEventLoop();
  }

  /** The loader that {@code executeBlocking} would give a task from that context, if any. */
  static @Nullable ClassLoader classLoader(@Nullable Context context) {
    return context == null ? null : ((ContextInternal) context).classLoader();
  }

  /** Makes the context this thread's current one, and returns what to pass to {@link #leave}. */
  static @Nullable Context enter(Context context) {
    return ((ContextInternal) context).beginDispatch();
  }

  static void leave(Context context, @Nullable Context previous) {
    ((ContextInternal) context).endDispatch((ContextInternal) previous);
  }

  /** Calls the action with that context as the current one. */
  public static <T> T within(Context context, Supplier<T> action) {
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    Context previous = enter(context);
    try {
      return action.get();
    } finally {
      leave(context, previous);
      Thread.currentThread().setContextClassLoader(loader);
    }
  }

  /**
   * A timer finer than a millisecond, which undeploying does not cancel and which needs no memory
   * to fire. With a period of 0 it fires once. Returns what cancels it.
   */
  static Runnable schedule(Context context, long nanos, long period, Runnable action) {
    ContextInternal internal = (ContextInternal) context;
    Runnable guarded = () -> Guard.run(action);
    Runnable fire = () -> internal.dispatch(guarded);
    var scheduled =
        period == 0
            ? internal.nettyEventLoop().schedule(fire, nanos, NANOSECONDS)
            : internal.nettyEventLoop().scheduleAtFixedRate(fire, nanos, period, NANOSECONDS);
    return () -> scheduled.cancel(false);
  }

  /**
   * A context on the same event loop that belongs to no deployment. What it deploys has no parent,
   * and what it creates is not closed with any verticle or at the start of {@code Vertx.close()}.
   */
  public static Context withoutDeployment(Context context) {
    return detached(context, ThreadingModel.EVENT_LOOP);
  }

  /** Closes all that was created on a context from {@link #withoutDeployment}, sockets included. */
  public static Future<Void> closeAll(Context withoutDeployment) {
    return ((ContextInternal) withoutDeployment).closeFuture().close();
  }

  private static Context detached(Context context, ThreadingModel model) {
    ContextInternal internal = (ContextInternal) context;
    return internal
        .owner()
        .contextBuilder()
        .withThreadingModel(model)
        .withEventLoop(internal.nettyEventLoop())
        .withClassLoader(internal.classLoader())
        .withCloseFuture(new CloseFuture())
        .build();
  }

  /**
   * Runs actions one at a time, on a thread of their own.
   *
   * @param release ends the thread, unless a deployment still names its pool
   * @param abandon lets the thread end once it has run what it has, Vert.x or no Vert.x
   */
  record PrivateThread(Executor executor, Runnable release, Runnable abandon) {}

  /** A worker pool of one with that name, or a new virtual thread for each run of actions. */
  static PrivateThread privateThread(Context withoutDeployment, String name, boolean virtual) {
    if (virtual) {
      Context context = detached(withoutDeployment, ThreadingModel.VIRTUAL_THREAD);
      return new PrivateThread(
          action -> context.runOnContext(ignored -> action.run()), () -> {}, () -> {});
    }
    Vertx vertx = withoutDeployment.owner();
    // A turn runs many tasks, so its length means nothing. The pool reports stuck tasks itself.
    WorkerExecutor pool;
    MAKES_PRIVATE_THREAD.set(true);
    try {
      pool =
          within(
              withoutDeployment,
              () -> vertx.createSharedWorkerExecutor(name, 1, Long.MAX_VALUE, NANOSECONDS));
    } finally {
      MAKES_PRIVATE_THREAD.remove();
    }
    ExecutorService executor = ((WorkerExecutorInternal) pool).pool().executor();
    return new PrivateThread(executor, pool::close, executor::shutdown);
  }

  /** Whether the worker pool that Vert.x is making on this thread is one of Tidepool's own. */
  public static boolean isMakingPrivateThread() {
    return MAKES_PRIVATE_THREAD.get();
  }

  /** An event loop that runs nothing of the application's, and what ends it. */
  public record OwnLoop(Context context, Runnable close) {}

  /** Its thread has that name, and does not keep the JVM alive. */
  public static OwnLoop ownLoop(Vertx vertx, String name) {
    VertxInternal internal = (VertxInternal) vertx;
    ThreadFactory daemon =
        loop -> {
          Thread thread =
              VertxThreadFactory.INSTANCE.newVertxThread(
                  loop, name, false, Long.MAX_VALUE, NANOSECONDS);
          thread.setDaemon(true);
          return thread;
        };
    EventLoopGroup group =
        internal.transport().eventLoopGroup(Transport.IO_EVENT_LOOP_GROUP, 1, daemon, 50);
    Context context =
        internal
            .contextBuilder()
            .withThreadingModel(ThreadingModel.EVENT_LOOP)
            .withEventLoop(group.next())
            .withCloseFuture(new CloseFuture())
            .build();
    return new OwnLoop(context, () -> group.shutdownGracefully(0, 0, NANOSECONDS));
  }

  /** What stands for the context's deployment in the methods below; null if it has none. */
  public static @Nullable Object deploymentOf(@Nullable Context context) {
    return context == null ? null : ((ContextInternal) context).deployment();
  }

  /** What stands for the verticle instance that the context belongs to. */
  public static Object instanceOf(Context context) {
    return ((ContextInternal) context).unwrap();
  }

  /**
   * Makes undeploying wait for the action before any {@code stop()} runs, as it does for a child.
   * Returns what undoes that, or null if undeploying has already begun.
   */
  public static @Nullable Runnable beforeStop(Object deployment, Supplier<Future<Void>> action) {
    DeploymentContext parent = (DeploymentContext) deployment;
    DeploymentContext child = new PseudoChild(parent, action);
    return parent.addChild(child) ? () -> parent.removeChild(child) : null;
  }

  @SuppressWarnings("ClassCanBeRecord") // Its parent keeps it in a set, by identity.
  private static final class PseudoChild implements DeploymentContext {
    private final DeploymentContext parent;
    private final Supplier<Future<Void>> action;

    PseudoChild(DeploymentContext parent, Supplier<Future<Void>> action) {
      this.parent = parent;
      this.action = action;
    }

    @Override
    public Future<Void> undeploy(ContextInternal undeploying) {
      return action.get().otherwiseEmpty();
    }

    @Override
    public boolean addChild(DeploymentContext child) {
      return false;
    }

    @Override
    public boolean removeChild(DeploymentContext child) {
      return false;
    }

    @Override
    public boolean isChild() {
      return true;
    }

    @Override
    public String id() {
      return parent.id();
    }

    @Override
    public Deployment deployment() {
      return parent.deployment();
    }
  }

  /**
   * Runs the action once the {@code stop()} of every instance is over. Undeploying waits for it.
   */
  public static void afterStop(Object deployment, Supplier<Future<Void>> action) {
    Set<Context> instances = ((DeploymentContext) deployment).deployment().contexts();
    AtomicInteger running = new AtomicInteger(instances.size());
    for (Context instance : instances) {
      Closeable hook =
          done ->
              (running.decrementAndGet() == 0 ? action.get() : Future.<Void>succeededFuture())
                  .onComplete(done);
      if (!((ContextInternal) instance).closeFuture().add(hook)) {
        hook.close(Promise.promise());
      }
    }
  }

  /**
   * No other thread begins to undeploy that deployment during the action: that takes its monitor.
   */
  public static void withoutUndeploying(Object deployment, Runnable action) {
    synchronized (deployment) {
      action.run();
    }
  }

  /** Frees a deployed child from its parent. Returns false if that is not its parent. */
  public static boolean disown(Object parent, Context child) {
    return ((DeploymentContext) parent).removeChild(((ContextInternal) child).deployment());
  }

  /** The verticles of each deployment that has no parent, by its id. */
  public static Map<String, Set<Deployable>> topLevelDeployments(Vertx vertx) {
    return ((VertxInternal) vertx)
        .deploymentManager().deployments().stream()
            .filter(deployed -> !deployed.isChild())
            .collect(
                Collectors.toMap(
                    DeploymentContext::id, deployed -> deployed.deployment().instances()));
  }

  /** Makes {@code Vertx.close()} wait for the action before it undeploys anything. */
  public static void beforeVertxCloses(Vertx vertx, Supplier<Future<Void>> action) {
    ((VertxInternal) vertx).addCloseHook(done -> action.get().onComplete(done));
  }

  static String nodeId(Vertx clustered) {
    return ((VertxInternal) clustered).clusterManager().getNodeId();
  }

  static List<String> nodes(Vertx clustered) {
    return ((VertxInternal) clustered).clusterManager().getNodes();
  }
}

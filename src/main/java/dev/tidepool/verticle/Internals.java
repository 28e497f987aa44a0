package dev.tidepool.verticle;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.vertx.core.Closeable;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.impl.future.FutureImpl;
import io.vertx.core.internal.ContextInternal;
import io.vertx.core.internal.VertxInternal;
import io.vertx.core.spi.context.storage.ContextLocal;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Every use of Vert.x's internal API, so that an upgrade has one file to check. */
public final class Internals {
  private Internals() {}

  /**
   * A future whose listeners run on a context or, without one, on the completing thread. Vert.x
   * casts the futures that it composes to its own class, so one with more methods must extend that.
   */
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

  /** Runs each action at once, as a handler of the context. */
  static Executor dispatcher(Context context) {
    return ((ContextInternal) context)::dispatch;
  }

  /** Makes the context this thread's current one, and returns what to pass to {@link #leave}. */
  static @Nullable Context enter(Context context) {
    return ((ContextInternal) context).beginDispatch();
  }

  static void leave(Context context, @Nullable Context previous) {
    ((ContextInternal) context).endDispatch((ContextInternal) previous);
  }

  /**
   * A timer finer than a millisecond, which undeploying does not cancel. Returns what cancels it.
   */
  static Runnable schedule(Context context, long nanos, Runnable action) {
    ContextInternal internal = (ContextInternal) context;
    var scheduled =
        internal.nettyEventLoop().schedule(() -> internal.dispatch(action), nanos, NANOSECONDS);
    return () -> scheduled.cancel(false);
  }

  /**
   * A context on the same event loop that belongs to no deployment, so what it deploys has no
   * parent. Vert.x stops children before their parent could drain, waits for ever for one whose
   * task ignores interrupts, and never finishes closing after one was deployed while its parent
   * stopped.
   */
  static Context withoutDeployment(Context context) {
    ContextInternal internal = (ContextInternal) context;
    return internal
        .owner()
        .contextBuilder()
        .withEventLoop(internal.nettyEventLoop())
        .withClassLoader(internal.classLoader())
        .build();
  }

  /**
   * Starts the thread of a private worker pool, or throws, and returns what lets go of the pool. A
   * deployment that finds no thread is left half made, and keeps Vert.x from closing.
   */
  static Runnable reserveThread(Vertx vertx, String poolName) {
    // A turn runs many tasks, so its length means nothing. The pool reports stuck tasks itself.
    var workerPool =
        ((VertxInternal) vertx).createSharedWorkerPool(poolName, 1, Long.MAX_VALUE, NANOSECONDS);
    try {
      workerPool.get().executor().execute(() -> {});
    } catch (Throwable noThread) {
      workerPool.close();
      throw noThread;
    }
    return workerPool::close;
  }

  /** Lets the thread of a private worker pool end once it has nothing left to run. */
  static void releaseThread(Context worker) {
    ((ContextInternal) worker).workerPool().executor().shutdown();
  }

  /**
   * Makes {@code Vertx.close()} wait for this before it undeploys anything. Returns what undoes
   * that.
   */
  public static Runnable beforeVertxCloses(Vertx vertx, Supplier<Future<Void>> action) {
    Closeable hook = done -> action.get().onComplete(done);
    ((VertxInternal) vertx).addCloseHook(hook);
    return () -> ((VertxInternal) vertx).removeCloseHook(hook);
  }

  /** Null outside a cluster. */
  static @Nullable String nodeId(Vertx vertx) {
    return vertx.isClustered() ? ((VertxInternal) vertx).clusterManager().getNodeId() : null;
  }

  /** The ids of the cluster's nodes; none outside one. */
  public static List<String> nodes(Vertx vertx) {
    return vertx.isClustered() ? ((VertxInternal) vertx).clusterManager().getNodes() : List.of();
  }
}

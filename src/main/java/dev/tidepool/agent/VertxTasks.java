package dev.tidepool.agent;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.core.internal.ContextInternal;
import io.vertx.core.internal.VertxInternal;
import java.lang.reflect.Field;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;

/**
 * Reads the commands that Vert.x gives to its worker pool. None of this is its public API, and all
 * of it is the same in 5.0, 5.1 and 5.2. A command is one of three things: a call of unordered
 * {@code executeBlocking}; the runner of a queue of ordered calls; or that of a worker verticle's
 * events.
 */
final class VertxTasks {
  private static final String CORE = "io.vertx.core.";

  /** The fields of a lambda or an anonymous class, which hold what it has captured. */
  private static final ClassValue<List<Field>> CAPTURED =
      new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
          return Captures.declaredBy(type).stream()
              .filter(field -> !field.getType().isPrimitive() && field.trySetAccessible())
              .toList();
        }
      };

  private static final class Fields {
    static final Field CALLABLE = field("impl.ExecuteBlocking$1", "val$blockingCodeHandler");
    static final Field CONTEXT = field("impl.ExecuteBlocking$1", "val$context");
    static final Field EVENT = field("impl.WorkerExecutor$1", "val$command");
    static final Field EVENT_SOURCE = field("impl.WorkerExecutor$1", "this$0");
    static final Field TASKS = field("impl.TaskQueue", "tasks");
    static final Field EXECUTOR = field("impl.TaskQueue", "currentExecutor");
    static final Field THREAD = field("impl.TaskQueue", "currentThread");
    static final Field TASK = field("impl.TaskQueue$ExecuteTask", "runnable");
    static final Field TASKS_EXECUTOR = field("impl.TaskQueue$ExecuteTask", "exec");

    static final Field BUS_STARTED = field("eventbus.impl.EventBusImpl", "started");
    static final Field CONSUMERS = field("eventbus.impl.EventBusImpl", "handlerMap");

    private Fields() {}

    private static Field field(String owner, String name) {
      try {
        Field field =
            Class.forName(CORE + owner, false, Vertx.class.getClassLoader()).getDeclaredField(name);
        field.setAccessible(true);
        return field;
      } catch (ReflectiveOperationException missing) {
        throw new IllegalStateException("it needs Vert.x 5.0 to 5.2", missing);
      }
    }
  }

  private VertxTasks() {}

  static void requireReadable() {
    try {
      requireNonNull(Fields.CALLABLE);
    } catch (LinkageError unreadable) {
      throw new IllegalStateException(
          "Tidepool cannot read Vert.x's tasks. It needs Vert.x 5.0 to 5.2 and, on the module path, the option -javaagent:tidepool-agent.jar",
          unreadable);
    }
  }

  static Executor defaultExecutor(Vertx vertx) {
    return ((VertxInternal) vertx).workerPool().executor();
  }

  /** The name of a worker pool, with which the names of its threads begin. */
  static String poolName(ThreadFactory threads) {
    return requireNonNullElse(captured(threads, String.class), "pool").replaceAll("-$", "");
  }

  static boolean hasStartedBus(Vertx vertx) {
    return Boolean.TRUE.equals(read(Fields.BUS_STARTED, vertx.eventBus()));
  }

  /** On this node. */
  static boolean hasConsumer(Vertx vertx, String address) {
    return read(Fields.CONSUMERS, vertx.eventBus()) instanceof Map<?, ?> all
        && all.containsKey(address);
  }

  /** The user's code in a task of {@code executeBlocking}; null for any other. */
  static @Nullable Object callable(Object task) {
    return read(Fields.CALLABLE, task);
  }

  static @Nullable Context context(Object task) {
    Object event = read(Fields.EVENT, task);
    return event != null ? captured(event, Context.class) : (Context) read(Fields.CONTEXT, task);
  }

  /** What all the events of one instance of a worker verticle have in common. */
  static Object eventSource(Object event) {
    return requireNonNullElse(read(Fields.EVENT_SOURCE, event), event.getClass());
  }

  /** The class of the context's verticle, as far as it was deployed by one. */
  static @Nullable String verticle(Context context) {
    var deployed = ((ContextInternal) context).deployment();
    return deployed == null ? null : deployed.deployment().identifier();
  }

  static <T> @Nullable T captured(Object lambda, Class<T> type) {
    for (Field field : CAPTURED.get(lambda.getClass())) {
      Object value = read(field, lambda);
      if (type.isInstance(value)) {
        return type.cast(value);
      }
    }
    return null;
  }

  /** Null unless the command is the runner of a queue. */
  static @Nullable Object queueOf(Runnable command) {
    return callable(command) != null ? null : captured(command, Fields.TASKS.getDeclaringClass());
  }

  /** An idle queue adds its task only after it has sent its runner, but under the same monitor. */
  static @Nullable Object firstTask(Object queue) {
    Queue<?> tasks = tasksOf(queue);
    synchronized (tasks) {
      return read(Fields.TASK, tasks.peek());
    }
  }

  static int length(Object queue) {
    Queue<?> tasks = tasksOf(queue);
    synchronized (tasks) {
      return tasks.size();
    }
  }

  /**
   * Makes the queue's runner stop after one task, so that the next is counted under its own call
   * site. A runner hands itself over whenever a task is for another executor than the last one, and
   * with this it hands itself back to ours. Returns the queue's length.
   */
  static int stopAfterFirstTask(Object queue, Executor ours) {
    Queue<?> tasks = tasksOf(queue);
    synchronized (tasks) {
      if (ours.equals(read(Fields.TASKS_EXECUTOR, tasks.peek()))) {
        Executor other = new StandIn(ours);
        write(Fields.TASKS_EXECUTOR, requireNonNull(tasks.peek()), other);
        write(Fields.EXECUTOR, queue, other);
      }
      return tasks.size();
    }
  }

  /** The same for a runner that is under way. */
  static void stopAfterPresentTask(Object queue, Executor ours) {
    synchronized (tasksOf(queue)) {
      if (ours.equals(read(Fields.EXECUTOR, queue))) {
        write(Fields.EXECUTOR, queue, new StandIn(ours));
      }
    }
  }

  /** Undoes both, so that the runner goes on with the first task when it is next run. */
  static void goOn(Object queue, Executor ours) {
    Queue<?> tasks = tasksOf(queue);
    synchronized (tasks) {
      if (read(Fields.EXECUTOR, queue) instanceof StandIn) {
        write(Fields.EXECUTOR, queue, ours);
      }
      if (read(Fields.TASKS_EXECUTOR, tasks.peek()) instanceof StandIn) {
        write(Fields.TASKS_EXECUTOR, requireNonNull(tasks.peek()), ours);
      }
    }
  }

  /** It must work as an executor, since an undeploy can make the runner hand itself to it. */
  private record StandIn(Executor ours) implements Executor {
    @Override
    public void execute(Runnable runner) {
      ours.execute(runner);
    }
  }

  /** Whether this thread is in one of the queue's tasks, and not between two. */
  static boolean isInTask(Object queue) {
    return Thread.currentThread().equals(read(Fields.THREAD, queue));
  }

  private static void write(Field field, Object to, Object value) {
    try {
      field.set(to, value);
    } catch (IllegalAccessException madeAccessibleAbove) {
      throw new LinkageError("a field cannot be set", madeAccessibleAbove);
    }
  }

  /** Vert.x guards them with their own monitor. */
  private static Queue<?> tasksOf(Object queue) {
    return (Queue<?>) requireNonNull(read(Fields.TASKS, queue));
  }

  /** Null if the object has no such field. */
  static @Nullable Object read(Field field, @Nullable Object from) {
    try {
      return field.getDeclaringClass().isInstance(from) ? field.get(from) : null;
    } catch (IllegalAccessException madeAccessibleAbove) {
      throw new LinkageError("a field cannot be read", madeAccessibleAbove);
    }
  }
}

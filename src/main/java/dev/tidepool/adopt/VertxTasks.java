package dev.tidepool.adopt;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.core.eventbus.DeliveryOptions;
import io.vertx.core.internal.ContextInternal;
import io.vertx.core.internal.VertxInternal;
import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Reads the commands that Vert.x gives to its worker pool. None of this is its public API, and all
 * of it is the same in 5.0, 5.1 and 5.2. A command is one of three things: a call of unordered
 * {@code executeBlocking}; the runner of a queue of ordered calls; or that of a worker verticle's
 * events.
 */
final class VertxTasks {
  private static final String IMPL = "io.vertx.core.impl.";

  /** The fields of a lambda or an anonymous class, which hold what it has captured. */
  private static final ClassValue<List<Field>> CAPTURED =
      new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
          return Arrays.stream(type.getDeclaredFields())
              .filter(field -> !field.getType().isPrimitive() && field.trySetAccessible())
              .toList();
        }
      };

  private static final class Fields {
    static final Field CALLABLE = field("ExecuteBlocking$1", "val$blockingCodeHandler");
    static final Field CONTEXT = field("ExecuteBlocking$1", "val$context");
    static final Field EVENT = field("WorkerExecutor$1", "val$command");
    static final Field EVENT_SOURCE = field("WorkerExecutor$1", "this$0");
    static final Field TASKS = field("TaskQueue", "tasks");
    static final Field EXECUTOR = field("TaskQueue", "currentExecutor");
    static final Field TASK = field("TaskQueue$ExecuteTask", "runnable");
    static final Field TASKS_EXECUTOR = field("TaskQueue$ExecuteTask", "exec");

    private Fields() {}

    private static Field field(String owner, String name) {
      try {
        Field field =
            Class.forName(IMPL + owner, false, Vertx.class.getClassLoader()).getDeclaredField(name);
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
          "tidepool.adopt cannot read Vert.x's tasks. It needs Vert.x 5.0 to 5.2 and, on the module path, --add-opens io.vertx.core/io.vertx.core.impl=dev.tidepool",
          unreadable);
    }
  }

  static Executor defaultExecutor(Vertx vertx) {
    return ((VertxInternal) vertx).workerPool().executor();
  }

  /** A clustered Vert.x runs blocking work before its event bus has started. */
  static boolean hasStarted(Vertx vertx) {
    try {
      vertx.eventBus().publish("tidepool.adopt", null, new DeliveryOptions().setLocalOnly(true));
      return true;
    } catch (IllegalStateException notYet) {
      return false;
    }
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

  /** Null just after an idle queue has been given a task: it adds that only after its runner. */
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
   * with this it hands itself back to ours.
   */
  @SuppressWarnings("UnnecessaryMethodReference") // It must be another object than ours.
  static void stopAfterFirstTask(Object queue, Executor ours) {
    Queue<?> tasks = tasksOf(queue);
    synchronized (tasks) {
      if (ours.equals(read(Fields.TASKS_EXECUTOR, tasks.peek()))) {
        // It must work as an executor, since an undeploy can make the runner hand itself to it.
        Executor other = ours::execute;
        try {
          Fields.TASKS_EXECUTOR.set(tasks.peek(), other);
          Fields.EXECUTOR.set(queue, other);
        } catch (IllegalAccessException madeAccessibleAbove) {
          throw new LinkageError("a field cannot be set", madeAccessibleAbove);
        }
      }
    }
  }

  /** Vert.x guards them with their own monitor. */
  private static Queue<?> tasksOf(Object queue) {
    return (Queue<?>) requireNonNull(read(Fields.TASKS, queue));
  }

  /** Null if the object has no such field. */
  private static @Nullable Object read(Field field, @Nullable Object from) {
    try {
      return field.getDeclaringClass().isInstance(from) ? field.get(from) : null;
    } catch (IllegalAccessException madeAccessibleAbove) {
      throw new LinkageError("a field cannot be read", madeAccessibleAbove);
    }
  }
}

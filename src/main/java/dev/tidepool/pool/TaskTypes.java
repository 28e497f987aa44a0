package dev.tidepool.pool;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskHandler;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.api.TypedTask;
import dev.tidepool.core.JobSpec;
import dev.tidepool.core.Lane;
import dev.tidepool.core.Prefetch;
import dev.tidepool.core.Scheduler;
import dev.tidepool.util.Check;
import dev.tidepool.util.Failures;
import dev.tidepool.verticle.Task;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** A pool's types, and how a task's options combine with its type's. Safe on any thread. */
public final class TaskTypes {
  /** Each name is kept for good, and becomes a metrics tag. */
  public static final int MOST_UNREGISTERED = 1_000;

  private static final TaskOptions NO_OPTIONS = new TaskOptions();

  /** About how many call sites of one type can each keep their spec. */
  private static final int MOST_RECENT = 8;

  /** A call site mostly gives all its tasks the same options, so they can share one spec. */
  private record Recent(TaskOptions options, JobSpec spec) {
    /** A task that has a key or tenant of its own puts that in place of the spec's. */
    boolean suits(TaskOptions other) {
      return (options.getKey() == null || other.getKey() != null)
          && (options.getTenant() == null || other.getTenant() != null)
          && Objects.equals(options.getDeadlineMs(), other.getDeadlineMs())
          && Objects.equals(options.getTimeoutMs(), other.getTimeoutMs())
          && Objects.equals(options.getPriority(), other.getPriority())
          && Objects.equals(options.getDelayMs(), other.getDelayMs())
          && Objects.equals(options.getMaxAttempts(), other.getMaxAttempts())
          && Objects.equals(options.getBackoffMs(), other.getBackoffMs())
          && Objects.equals(options.getMaxBackoffMs(), other.getMaxBackoffMs())
          && options.getHeaders().equals(other.getHeaders());
    }
  }

  /**
   * What a caller gave for a type.
   *
   * @param by null outside a verticle
   * @param origin the class of the user's handler, by which another instance's is known as the same
   */
  public record Registration(
      Membership.@Nullable Instance by,
      TypeOptions options,
      @Nullable TaskHandler handler,
      @Nullable Class<?> origin,
      @Nullable TypedTask<?, ?> typed) {
    long leftAs() {
      return by == null ? Membership.STAYING : by.leftAs();
    }

    boolean stays() {
      return leftAs() == Membership.STAYING;
    }

    boolean repeats(Registration other) {
      return Objects.equals(origin, other.origin)
          && Objects.equals(typed, other.typed)
          && Objects.equals(options.getDownstream(), other.options.getDownstream())
          && options.getMinConcurrency() == other.options.getMinConcurrency()
          && options.getMaxConcurrency() == other.options.getMaxConcurrency()
          && options.getRatePerSecond() == other.options.getRatePerSecond()
          && options.getDefaults().equals(other.options.getDefaults());
    }
  }

  private static final class Type {
    final Lane lane;
    final TaskOptions defaults;

    /** One for each verticle instance that has registered it and has not yet stopped. */
    final List<Registration> registrations;

    final boolean wasRegistered;
    final @Nullable TaskHandler handler;
    final @Nullable TypedTask<?, ?> typed;

    /** Serves every task that has no options of its own. */
    final JobSpec plain;

    /** The latest first. Replaced whole, and never changed. */
    volatile List<Recent> recent = List.of();

    Type(Lane lane, List<Registration> registrations, @Nullable Registration given) {
      this.lane = lane;
      this.registrations = registrations;
      wasRegistered = given != null;
      defaults = given == null ? NO_OPTIONS : given.options.getDefaults().withDefaults(NO_OPTIONS);
      typed = given == null ? null : given.typed;
      handler = given == null || given.handler == null ? null : this::handle;
      plain = JobSpec.of(lane, defaults, 0, null);
    }

    /** The first verticle that stays handles the task, or else the last one to leave. */
    private @Nullable Object handle(TaskContext task) throws Throwable {
      TaskHandler chosen = null;
      long latest = 0;
      for (Registration registration : registrations) {
        if (registration.handler != null && registration.leftAs() > latest) {
          chosen = registration.handler;
          latest = registration.leftAs();
        }
      }
      if (chosen == null) {
        throw new PoolException(
            PoolException.Reason.UNKNOWN_TYPE,
            "type " + task.type() + " has no handler, since its verticle was undeployed");
      }
      return chosen.handle(task);
    }

    JobSpec spec(TaskOptions own, long bytes, @Nullable Prefetch prefetch) {
      return JobSpec.of(lane, own.withDefaults(defaults), bytes, prefetch);
    }
  }

  private final Map<String, Type> types = new ConcurrentHashMap<>();
  private final Scheduler scheduler;
  private final Type untyped;

  /** Owned by this object's monitor. */
  private int unregistered;

  TaskTypes(Scheduler scheduler) {
    this.scheduler = scheduler;
    Registration builtIn = new Registration(null, new TypeOptions(), null, null, null);
    untyped = new Type(scheduler.defaultLane(), List.of(builtIn), builtIn);
    types.put(Lane.DEFAULT, untyped);
  }

  /** Returns what withdraws the registration. The type keeps what it has learnt throughout. */
  public synchronized Runnable register(String name, Registration given) {
    Type named = types.get(Check.name("type", name));
    // Tasks that already wait look for their handler in this same list.
    List<Registration> registrations =
        named != null ? named.registrations : new CopyOnWriteArrayList<>();
    List<Registration> staying = registrations.stream().filter(Registration::stays).toList();
    if (staying.stream()
        .anyMatch(known -> known.by == null || given.by == null || given.by.equals(known.by))) {
      throw new IllegalArgumentException("type " + name + " is already registered");
    } else if (!staying.isEmpty() && !given.repeats(staying.get(0))) {
      throw new IllegalArgumentException(
          "type "
              + name
              + " is already registered, by a verticle that gave it another handler or other options");
    }
    registrations.add(given);
    if (staying.isEmpty()) {
      Lane lane = named != null ? named.lane : scheduler.addLane(name);
      unregistered -= named != null && !named.wasRegistered ? 1 : 0;
      scheduler.configure(lane, given.options);
      types.put(name, new Type(lane, registrations, given));
    }
    return () -> registrations.remove(given);
  }

  /** Whether the type has a handler whose verticle is not leaving. */
  public boolean isServed(String name) {
    Type type = types.get(name);
    return type != null
        && type.registrations.stream().anyMatch(known -> known.handler != null && known.stays());
  }

  /** Throws an {@link IllegalArgumentException} for a payload that a typed type would not read. */
  public void check(String name, JsonObject payload) {
    Type type = types.get(name);
    if (type != null && type.typed != null) {
      type.typed.payload(payload);
    }
  }

  /** Changes whenever {@link #check} may have, since the type was registered anew. */
  public int registration(String name) {
    return System.identityHashCode(types.get(name));
  }

  /** Throws an {@link IllegalArgumentException} if the type has other records. */
  public <P> JsonObject toJson(TypedTask<P, ?> typed, P payload) {
    Type type = types.get(typed.name());
    if (type != null && !typed.equals(type.typed)) {
      throw new IllegalArgumentException(
          "type " + typed.name() + " is not registered with these records");
    }
    return typed.toJson(payload);
  }

  /** Throws a {@link PoolException} for a bad name or one too many. */
  private synchronized Type add(String name) {
    Type known = types.get(name);
    if (known != null) {
      return known;
    }
    try {
      Check.name("type", name);
    } catch (IllegalArgumentException badName) {
      throw new PoolException(PoolException.Reason.INVALID, String.valueOf(badName.getMessage()));
    }
    if (unregistered == MOST_UNREGISTERED) {
      throw new PoolException(
          PoolException.Reason.INVALID,
          "type "
              + name
              + " is one too many: "
              + MOST_UNREGISTERED
              + " are in use without being registered; a type names a downstream, not a task");
    }
    Type added = new Type(scheduler.addLane(name), new CopyOnWriteArrayList<>(), null);
    types.put(name, added);
    unregistered++;
    return added;
  }

  public boolean has(String name) {
    return types.containsKey(name);
  }

  public PoolException unknown(@Nullable String name) {
    return unknown(
        name,
        types.keySet().stream().filter(known -> !known.equals(Lane.DEFAULT)).sorted().toList());
  }

  /**
   * A new name becomes a type. Throws a {@link PoolException} for a bad one, or one too many.
   *
   * @param name null for the one in the options, or else the default one
   */
  public JobSpec spec(
      @Nullable String name,
      @Nullable TaskOptions options,
      long bytes,
      @Nullable Prefetch prefetch) {
    String chosen = name != null || options == null ? name : options.getType();
    Type type = chosen == null ? untyped : types.get(chosen);
    if (type == null) {
      type = add(requireNonNull(chosen));
    }
    if (options == null && bytes == 0 && prefetch == null) {
      return type.plain;
    }
    if (options == null || bytes > 0 || prefetch != null || options.getId() != null) {
      return type.spec(requireNonNullElse(options, NO_OPTIONS), bytes, prefetch);
    }
    List<Recent> recent = type.recent;
    for (int i = 0; i < recent.size(); i++) {
      if (recent.get(i).suits(options)) {
        return recent.get(i).spec;
      }
    }
    TaskOptions copy = options.withDefaults(NO_OPTIONS);
    Recent added = new Recent(copy, type.spec(copy, 0, null));
    List<Recent> renewed = new ArrayList<>(MOST_RECENT);
    renewed.add(added);
    renewed.addAll(recent.subList(0, Math.min(recent.size(), MOST_RECENT - 1)));
    type.recent = renewed;
    return added.spec;
  }

  /** Throws as {@link #check} does, or a {@link PoolException} for a type without a handler. */
  public Task.Call call(String name, JsonObject payload) {
    TaskHandler handler = handler(name);
    check(name, payload);
    return new Task.Call(handler, payload);
  }

  public TaskHandler handler(String name) {
    Type type = types.get(name);
    if (type == null) {
      throw unknown(name, handled());
    } else if (type.handler == null) {
      throw new PoolException(
          PoolException.Reason.UNKNOWN_TYPE,
          "type " + name + " has no handler; it only limits Java tasks");
    }
    return type.handler;
  }

  private static PoolException unknown(@Nullable String name, List<String> known) {
    return new PoolException(
        PoolException.Reason.UNKNOWN_TYPE,
        "unknown type "
            + Check.show(name)
            + "; registered: "
            + Failures.shorten(known.toString(), 1_000));
  }

  /** The options as they apply; those of an unknown type as they are. */
  public TaskOptions withDefaults(@Nullable String name, TaskOptions options) {
    Type type = name == null ? null : types.get(name);
    return options.withDefaults(type == null ? NO_OPTIONS : type.defaults);
  }

  /** Throws a {@link PoolException} for an unknown type. */
  public Lane lane(String name) {
    return Optional.ofNullable(types.get(name)).orElseThrow(() -> unknown(name)).lane;
  }

  /** The names of those that are {@linkplain #isServed served}. */
  public List<String> handled() {
    return types.keySet().stream().filter(this::isServed).sorted().toList();
  }
}

package dev.tidepool.internal;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskHandler;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.api.TypedTask;
import dev.tidepool.api.internal.Check;
import dev.tidepool.api.internal.Failures;
import dev.tidepool.core.JobSpec;
import dev.tidepool.core.Lane;
import dev.tidepool.core.Prefetch;
import dev.tidepool.core.Scheduler;
import io.vertx.core.json.JsonObject;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A pool's types, and how a task's options combine with its type's. Safe on any thread. */
public final class TaskTypes {
  /** Each name is kept for good, and becomes a metrics tag. */
  public static final int MOST_UNREGISTERED = 1_000;

  private static final TaskOptions NO_OPTIONS = new TaskOptions();

  /** A call site mostly gives all its tasks the same options, so they can share one spec. */
  private record Recent(TaskOptions options, JobSpec spec) {}

  /**
   * What a caller gave for a type.
   *
   * @param share null outside a verticle
   * @param origin the class of the user's handler, by which another instance's is known as the same
   */
  public record Registration(
      Sharing.@Nullable Share share,
      TypeOptions options,
      @Nullable TaskHandler handler,
      @Nullable Class<?> origin,
      @Nullable TypedTask<?, ?> typed) {
    boolean repeats(Registration other) {
      return Objects.equals(origin, other.origin)
          && Objects.equals(typed, other.typed)
          && options.getMaxConcurrency() == other.options.getMaxConcurrency()
          && options.getRatePerSecond() == other.options.getRatePerSecond()
          && options.getDefaults().equals(other.options.getDefaults());
    }
  }

  private static final class Type {
    final Lane lane;
    final TaskOptions defaults;

    /** One for each instance of a verticle that registered it. The first one's handler runs. */
    final List<Registration> registrations;

    final @Nullable TaskHandler handler;
    final @Nullable TypedTask<?, ?> typed;

    /** Serves every task that has no options of its own. */
    final JobSpec plain;

    final AtomicReference<Recent> recent;

    Type(Lane lane, Registration first) {
      this(lane, new CopyOnWriteArrayList<>(List.of(first)));
    }

    Type(Lane lane, List<Registration> registrations) {
      this.lane = lane;
      this.registrations = registrations;
      Registration first = registrations.isEmpty() ? null : registrations.get(0);

      defaults = first == null ? NO_OPTIONS : first.options.getDefaults().withDefaults(NO_OPTIONS);
      typed = first == null ? null : first.typed;
      handler =
          first == null || first.handler == null
              ? null
              : task -> requireNonNull(registrations.get(0).handler).handle(task);

      plain = JobSpec.of(lane, defaults, 0, null);
      recent = new AtomicReference<>(new Recent(NO_OPTIONS, plain));
    }

    /** Its verticle has left, and its handler stands in only until another is registered. */
    boolean isAbandoned() {
      Sharing.Share share = registrations.isEmpty() ? null : registrations.get(0).share;
      return share != null && share.hasLeft();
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

  /** Owned by the same. A store can name a type before it is known here. */
  private final Set<String> paused = new HashSet<>();

  TaskTypes(Scheduler scheduler) {
    this.scheduler = scheduler;
    untyped =
        new Type(
            scheduler.defaultLane(), new Registration(null, new TypeOptions(), null, null, null));
    types.put(Lane.DEFAULT, untyped);
  }

  /** A type that was only named so far keeps what it has learnt. */
  public synchronized void register(String name, Registration given) {
    Type named = types.get(Check.name("type", name));
    if (named != null && named.isAbandoned()) {
      if (given.handler != null) {
        // For the tasks that wait, which look here for their handler when they run.
        named.registrations.set(0, given);
      }
      scheduler.configure(named.lane, given.options);
      types.put(
          name,
          given.handler != null
              ? new Type(named.lane, named.registrations)
              : new Type(named.lane, given));
      return;
    } else if (named != null && !named.registrations.isEmpty()) {
      if (given.share == null
          || named.registrations.stream()
              .anyMatch(known -> known.share == null || given.share.equals(known.share))) {
        throw new IllegalArgumentException("type " + name + " is already registered");
      } else if (!given.repeats(named.registrations.get(0))) {
        throw new IllegalArgumentException(
            "type "
                + name
                + " is already registered, by a verticle that gave it another handler or other options");
      }
      named.registrations.add(given);
      return;
    }
    Lane lane = named != null ? named.lane : addLane(name);
    unregistered -= named != null ? 1 : 0;
    scheduler.configure(lane, given.options);
    types.put(name, new Type(lane, given));
  }

  /**
   * A handler may use what its verticle is about to close, so another instance's takes over if
   * there is one.
   */
  synchronized void withdraw(Sharing.Share share) {
    for (Type type : types.values()) {
      if (type.registrations.size() > 1) {
        type.registrations.removeIf(registration -> share.equals(registration.share));
      }
    }
  }

  /** Throws an {@link IllegalArgumentException} for a payload that a typed type would not read. */
  public void check(@Nullable String name, JsonObject payload) {
    Type type = name == null ? null : types.get(name);
    if (type != null && type.typed != null) {
      type.typed.payload(payload);
    }
  }

  boolean isRegisteredAs(TypedTask<?, ?> typed) {
    Type type = types.get(typed.name());
    return type == null || typed.equals(type.typed);
  }

  /**
   * Makes the type known if it is not. Throws a {@link PoolException} for a bad name or one too
   * many.
   */
  void declare(String name) {
    if (!types.containsKey(requireNonNull(name, "type"))) {
      add(name);
    }
  }

  private synchronized void add(String name) {
    if (types.containsKey(name)) {
      return;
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
    types.put(name, new Type(addLane(name), List.of()));
    unregistered++;
  }

  private Lane addLane(String name) {
    Lane lane = scheduler.addLane(name);
    if (paused.contains(name)) {
      scheduler.setPaused(lane, true);
    }
    return lane;
  }

  synchronized void setPaused(String name, boolean isPaused) {
    Type type = types.get(name);
    if ((isPaused ? paused.add(name) : paused.remove(name)) && type != null) {
      scheduler.setPaused(type.lane, isPaused);
    }
  }

  /** Pauses exactly these. */
  public synchronized void setPaused(Set<String> names) {
    List.copyOf(paused).forEach(name -> setPaused(name, names.contains(name)));
    names.forEach(name -> setPaused(name, true));
  }

  public synchronized boolean isPaused(String name) {
    return paused.contains(name);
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
   * Throws a {@link PoolException} for an unknown type.
   *
   * @param name null for the one in the options, or else the default one
   */
  JobSpec spec(
      @Nullable String name,
      @Nullable TaskOptions options,
      long bytes,
      @Nullable Prefetch prefetch) {
    String chosen = name != null || options == null ? name : options.getType();
    Type type = chosen == null ? untyped : types.get(chosen);
    if (type == null) {
      throw unknown(chosen);
    } else if (options == null && bytes == 0 && prefetch == null) {
      return type.plain;
    }
    if (options == null
        || bytes > 0
        || prefetch != null
        || options.getId() != null
        || options.getKey() != null) {
      return type.spec(requireNonNullElse(options, NO_OPTIONS), bytes, prefetch);
    }
    Recent recent = requireNonNull(type.recent.getAcquire());
    if (!recent.options.equals(options)) {
      TaskOptions copy = options.withDefaults(NO_OPTIONS);
      recent = new Recent(copy, type.spec(copy, 0, null));
      type.recent.setRelease(recent);
    }
    return recent.spec;
  }

  /** Throws a {@link PoolException} for a type that has none. */
  TaskHandler handler(@Nullable String name) {
    Type type = name == null ? null : types.get(name);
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
  public TaskOptions withDefaults(TaskOptions options) {
    Type type = options.getType() == null ? null : types.get(options.getType());
    return options.withDefaults(type == null ? NO_OPTIONS : type.defaults);
  }

  Lane lane(String name) {
    return requireNonNull(types.get(name)).lane;
  }

  /** The names of those that have a handler. */
  public List<String> handled() {
    return types.entrySet().stream()
        .filter(entry -> entry.getValue().handler != null)
        .map(Map.Entry::getKey)
        .sorted()
        .toList();
  }
}

package dev.tidepool;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskHandler;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.api.internal.Check;
import dev.tidepool.core.Controls;
import dev.tidepool.core.Lane;
import dev.tidepool.core.PoolCore;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The registered types, and how a task's options combine with its type's. Safe on any thread. */
final class TaskTypes {
  private static final TaskOptions NO_DEFAULTS = new TaskOptions();

  private record Type(Lane lane, TaskOptions defaults, @Nullable TaskHandler handler) {}

  private final Map<String, Type> types = new ConcurrentHashMap<>();
  private final PoolCore core;

  TaskTypes(PoolCore core) {
    this.core = core;
  }

  synchronized void register(String name, TypeOptions options, @Nullable TaskHandler handler) {
    if (types.containsKey(Check.name("type", name)) || name.equals(Lane.DEFAULT)) {
      throw new IllegalArgumentException("type " + name + " is already registered");
    }
    types.put(
        name,
        new Type(
            core.addLane(name, options), options.getDefaults().withDefaults(NO_DEFAULTS), handler));
  }

  /** Throws a {@link PoolException} for an unknown type. */
  Controls controls(TaskOptions options) {
    String name = options.getType();
    if (name == null) {
      return new Controls(options, null);
    }
    Type type = types.get(name);
    if (type == null) {
      throw unknown(name, types.keySet().stream().sorted().toList());
    }
    return new Controls(options.withDefaults(type.defaults), type.lane);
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
        "unknown type " + Check.show(name) + "; registered: " + known);
  }

  /** The options as they apply; those of an unknown type as they are. */
  TaskOptions withDefaults(TaskOptions options) {
    Type type = options.getType() == null ? null : types.get(options.getType());
    return options.withDefaults(type == null ? NO_DEFAULTS : type.defaults);
  }

  Lane lane(String name) {
    return requireNonNull(types.get(name)).lane;
  }

  List<String> handled() {
    return types.entrySet().stream()
        .filter(entry -> entry.getValue().handler != null)
        .map(Map.Entry::getKey)
        .sorted()
        .toList();
  }
}

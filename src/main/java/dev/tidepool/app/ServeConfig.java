package dev.tidepool.app;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.store.StoreOptions;
import dev.tidepool.util.Addresses;
import dev.tidepool.util.Check;
import dev.tidepool.util.Keys;
import dev.tidepool.web.Access;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What {@code serve} is to run. A mistake throws an {@link IllegalArgumentException} that names it.
 */
record ServeConfig(
    String host,
    int port,
    Access access,
    @Nullable StoreOptions store,
    @Nullable Cluster cluster,
    List<PoolOptions> pools,
    List<ScheduleConfig> schedules,
    JsonObject types,
    JsonObject fixed) {
  /** Also what is only begun like one, which must not end up as a token or a password. */
  private static final Pattern VARIABLE = Pattern.compile("\\$\\{(?:(\\w+)(?::-([^${}]*))?})?");

  static ServeConfig parse(JsonObject file, Map<String, String> environment) {
    JsonObject json =
        section(
            "the file",
            expand(file, environment),
            List.of("http", "store", "cluster", "pools", "types", "schedules"));
    JsonObject http =
        section("http", json.getValue("http", new JsonObject()), List.of("host", "port", "token"));
    String host = Check.text("http.host", http.getValue("host", "127.0.0.1"));
    int port = Check.count("http.port", http.getValue("port", 8080), 0, 65_535);
    List<PoolOptions> pools = pools(json.getValue("pools", JsonArray.of(new JsonObject())));

    Cluster cluster =
        json.containsKey("cluster")
            ? Cluster.parse(section("cluster", json.getValue("cluster"), Cluster.KEYS))
            : null;
    Object storeValue = json.getValue("store", cluster == null ? new JsonObject() : "none");
    StoreOptions store =
        "none".equals(storeValue) ? null : store(section("store", storeValue, Keys.STORE));
    if (cluster != null
        && store != null
        && !Addresses.isPostgres(store.toJson().getString("url"))) {
      throw new IllegalArgumentException(
          "in a cluster, store.url must be postgresql://, which the nodes can share");
    }

    List<ScheduleConfig> schedules =
        schedules(Objects.requireNonNullElse(json.getValue("schedules"), new JsonArray()), pools);
    if (store == null && !schedules.isEmpty()) {
      throw new IllegalArgumentException("schedules need a store");
    }

    JsonObject fixed =
        json.copy()
            .put(
                "schedules",
                Objects.requireNonNullElse(json.getValue("schedules"), new JsonArray()))
            .put("store", store == null ? null : store.toJson())
            .put("http", http.copy().put("host", host).put("port", port))
            .put(
                "pools",
                new JsonArray(
                    pools.stream()
                        .map(pool -> pool.toJson().putNull("minWorkers").putNull("maxWorkers"))
                        .toList()));
    JsonObject types = Check.object("types", json.getValue("types"));
    ServeConfig config =
        new ServeConfig(
            host,
            port,
            access(host, http),
            store,
            cluster,
            pools,
            schedules,
            types,
            fixed.put("types", types));
    types.fieldNames().forEach(type -> config.optionsOf(type, new TypeOptions()));
    return config;
  }

  /** The type's own options, with the downstream, floor and cap that the file gives it. */
  TypeOptions optionsOf(String type, TypeOptions own) {
    String name = "types." + type;
    JsonObject given =
        section(
            name,
            types.getValue(type, new JsonObject()),
            List.of("downstream", "minConcurrency", "maxConcurrency"));
    Object downstream = given.getValue("downstream", own.getDownstream());
    return within(
        name,
        () ->
            (downstream == null
                    ? new TypeOptions()
                    : new TypeOptions().setDownstream(Check.name("downstream", downstream)))
                .setRatePerSecond(own.getRatePerSecond())
                .setDefaults(own.getDefaults())
                .setMaxConcurrency(
                    Check.count(
                        "maxConcurrency",
                        given.getValue("maxConcurrency", own.getMaxConcurrency()),
                        1,
                        Integer.MAX_VALUE))
                .setMinConcurrency(
                    Check.count(
                        "minConcurrency",
                        given.getValue("minConcurrency", own.getMinConcurrency()),
                        1,
                        Integer.MAX_VALUE)));
  }

  /**
   * {@code fixed} is all that only a restart can change. It holds the token, so it is never shown.
   */
  @Override
  public String toString() {
    return host + ":" + port;
  }

  private static StoreOptions store(JsonObject json) {
    return within("store", () -> new StoreOptions(json));
  }

  private static Access access(String host, JsonObject http) {
    if (http.getValue("token") instanceof String token) {
      return Access.token(token);
    } else if (http.containsKey("token")) {
      throw new IllegalArgumentException("http.token must be a string; put it in quotes");
    } else if (!Addresses.isLoopback(host)) {
      throw new IllegalArgumentException(
          "http.token is required, as http.host " + Check.show(host) + " is not loopback");
    }
    return Access.loopbackOnly();
  }

  private static List<PoolOptions> pools(@Nullable Object value) {
    if (!(value instanceof JsonArray list) || list.isEmpty()) {
      throw Check.invalid("pools", "a list of one or more pools", value);
    }
    Map<String, PoolOptions> pools = new LinkedHashMap<>();
    for (int i = 0; i < list.size(); i++) {
      JsonObject json =
          section("pools[" + i + "]", list.getValue(i), new PoolOptions().toJson().fieldNames());
      PoolOptions pool = within("pools[" + i + "]", () -> new PoolOptions(json));
      if (pools.put(pool.getName(), pool) != null) {
        throw new IllegalArgumentException("two pools are named " + pool.getName());
      }
    }
    return List.copyOf(pools.values());
  }

  private static List<ScheduleConfig> schedules(Object value, List<PoolOptions> pools) {
    if (!(value instanceof JsonArray list)) {
      throw Check.wrongKind("schedules", "a list", value);
    }
    Map<List<String>, ScheduleConfig> schedules = new LinkedHashMap<>();
    for (int i = 0; i < list.size(); i++) {
      JsonObject json = section("schedules[" + i + "]", list.getValue(i), ScheduleConfig.KEYS);
      ScheduleConfig schedule =
          within(
              "schedules[" + i + "]",
              () -> ScheduleConfig.parse(json, pools.stream().map(PoolOptions::getName).toList()));
      if (schedules.put(List.of(schedule.pool(), schedule.name()), schedule) != null) {
        throw new IllegalArgumentException("two schedules are named " + schedule.name());
      }
    }
    return List.copyOf(schedules.values());
  }

  private static JsonObject section(String name, @Nullable Object value, Collection<String> keys) {
    if (!(value instanceof JsonObject section)) {
      // Not Check.invalid, which would show a misplaced secret.
      throw new IllegalArgumentException(
          name + " must be a map with the keys " + String.join(", ", keys));
    }
    return within(name, () -> Check.onlyKeys(section, keys));
  }

  private static <T> T within(String name, Supplier<T> reading) {
    try {
      return reading.get();
    } catch (IllegalArgumentException mistake) {
      throw new IllegalArgumentException("in " + name + ", " + mistake.getMessage(), mistake);
    }
  }

  private static @Nullable Object expand(@Nullable Object value, Map<String, String> environment) {
    if (value instanceof JsonObject object) {
      JsonObject expanded = new JsonObject();
      object.forEach(entry -> expanded.put(entry.getKey(), expand(entry.getValue(), environment)));
      return expanded;
    } else if (value instanceof JsonArray array) {
      return new JsonArray(array.stream().map(item -> expand(item, environment)).toList());
    } else if (value instanceof String text) {
      return VARIABLE
          .matcher(text)
          .replaceAll(
              use -> Matcher.quoteReplacement(valueOf(use.group(1), use.group(2), environment)));
    }
    return value;
  }

  private static String valueOf(
      @Nullable String name, @Nullable String otherwise, Map<String, String> environment) {
    if (name == null) {
      throw new IllegalArgumentException(
          "a value has a ${ that is neither ${NAME} nor ${NAME:-default}");
    }
    String value = environment.get(name);
    if (otherwise != null && (value == null || value.isEmpty())) {
      return otherwise;
    } else if (value == null) {
      throw new IllegalArgumentException("the environment variable " + name + " is not set");
    }
    return value;
  }
}

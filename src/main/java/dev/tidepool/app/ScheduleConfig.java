package dev.tidepool.app;

import dev.tidepool.pool.Submission;
import dev.tidepool.store.NewTask;
import dev.tidepool.store.Schedule;
import dev.tidepool.util.Check;
import dev.tidepool.util.Keys;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.stream.Stream;

/** An entry of {@code schedules} in the file of {@code serve}. */
record ScheduleConfig(String name, String pool, Schedule when, NewTask task) {
  private static final List<String> OWN = List.of("name", "pool", "cron", "zone", "everyMs");

  static final List<String> KEYS =
      Stream.of(OWN, List.of("payload"), Keys.TASK)
          .flatMap(List::stream)
          .filter(key -> !key.equals("id"))
          .toList();

  /** Without a pool, it is the first one's. */
  static ScheduleConfig parse(JsonObject json, List<String> pools) {
    JsonObject message = json.copy();
    OWN.forEach(message::remove);
    Submission task = Submission.parse(message, false);
    return new ScheduleConfig(
        Check.name("name", json.getValue("name")),
        Check.oneOf("pool", json.getValue("pool", pools.get(0)), pools),
        Schedule.fromJson(json),
        new NewTask(json.getString("type"), task.payload(), task.options()));
  }
}

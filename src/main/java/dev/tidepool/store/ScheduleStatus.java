package dev.tidepool.store;

import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Check;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Where a schedule stands.
 *
 * @param name its name
 * @param type the type of its tasks
 * @param timing {@code everyMs}, or {@code cron} and {@code zone}
 * @param nextAt null if no running node declares it
 * @param lastAt when it last made a task; null if never
 * @param lastId that task, until it is deleted
 * @param lastState where that task stands
 */
public record ScheduleStatus(
    String name,
    String type,
    JsonObject timing,
    @Nullable Instant nextAt,
    @Nullable Instant lastAt,
    @Nullable String lastId,
    TaskStatus.@Nullable State lastState) {
  JsonObject toJson() {
    return JsonObject.of(
        "name",
        name,
        "type",
        type,
        "timing",
        timing,
        "nextAt",
        nextAt == null ? null : nextAt.toEpochMilli(),
        "lastAt",
        lastAt == null ? null : lastAt.toEpochMilli(),
        "lastId",
        lastId,
        "lastState",
        lastState == null ? null : Check.label(lastState));
  }
}

package dev.tidepool.pool;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.tidepool.api.PoolStats;
import dev.tidepool.core.Overrides;
import dev.tidepool.json.RecordJson;
import io.vertx.core.Future;
import io.vertx.core.eventbus.ReplyException;
import io.vertx.core.eventbus.ReplyFailure;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What operators have told all the nodes of a cluster. Each node keeps the latest directive on each
 * subject, and two nodes exchange all of theirs whenever one gets a command or starts. So a pause
 * or a limit holds for as long as any node runs. Safe on any thread.
 */
public final class Directives {
  /** The command of {@link dev.tidepool.verticle.Peers} that {@link #exchange} answers. */
  public static final String EXCHANGE = "directives";

  /** The one that asks whether a node has the type or downstream of a change. */
  public static final String KNOWS = "knows";

  private static final long RETRY_MS = 1_000;

  private static final Comparator<Directive> OLDEST_FIRST =
      Comparator.comparingLong(Directive::version).thenComparing(Directive::node);

  /** Exactly one of the components is given. */
  public record Setting(
      @Nullable Boolean paused,
      @Nullable Integer minWorkers,
      @Nullable Integer maxWorkers,
      Overrides.@Nullable Change change) {

    /** A later setting with the same subject replaces this one. */
    private String subject() {
      if (change == null) {
        return paused != null ? "paused" : minWorkers != null ? "minWorkers" : "maxWorkers";
      }
      boolean resumes = change.action() == Overrides.Action.RESUME;
      return (resumes ? Overrides.Action.PAUSE : change.action()) + " " + change.type();
    }
  }

  /** The node that took the command breaks a tie between versions. */
  public record Directive(long version, String node, Setting setting) {}

  /** The message of an exchange, and its answer. */
  public record Batch(List<Directive> directives) {}

  private final Pool pool;

  // Owned by this object's monitor.
  private final Map<String, Directive> latest = new HashMap<>();
  private long highestVersion;

  Directives(Pool pool) {
    this.pool = pool;
  }

  public Future<Void> pause(boolean paused) {
    return issue(List.of(new Setting(paused, null, null, null)));
  }

  /**
   * Throws for bounds that do not fit this node. A bound that is null stays as each node has it.
   */
  public synchronized Future<Void> resize(@Nullable Object min, @Nullable Object max) {
    pool.scheduler.resize(min, max);
    PoolStats checked = pool.scheduler.stats(false);
    List<Setting> bounds = new ArrayList<>();
    if (min != null) {
      bounds.add(new Setting(null, checked.minWorkers(), null, null));
    }
    if (max != null) {
      bounds.add(new Setting(null, null, checked.maxWorkers(), null));
    }
    return issue(bounds);
  }

  /** Fails unless some node has the type or downstream. The others obey once they meet it. */
  Future<Void> override(Overrides.Change change) {
    return (pool.knows(change) ? Future.succeededFuture() : findOnPeers(change))
        .compose(known -> issue(List.of(new Setting(null, null, null, change))));
  }

  private Future<?> findOnPeers(Overrides.Change change) {
    List<Future<Optional<JsonObject>>> answers =
        pool.runtime.peers.askAll(KNOWS, RecordJson.write(change));
    return Future.join(answers)
        .transform(
            all ->
                answers.stream().anyMatch(one -> one.succeeded() && one.result().isPresent())
                    ? Future.succeededFuture()
                    : Future.failedFuture(all.failed() ? all.cause() : pool.unknown(change)));
  }

  private Future<Void> issue(List<Setting> settings) {
    synchronized (this) {
      // The clock orders the commands of nodes that have not heard from each other.
      long version = Math.max(highestVersion + 1, System.currentTimeMillis());
      merge(settings.stream().map(setting -> new Directive(version, pool.node, setting)).toList());
    }
    return exchangeWithPeers()
        .recover(
            silence ->
                Future.failedFuture(
                    new ReplyException(
                        ReplyFailure.ERROR,
                        silence.getMessage()
                            + "; the change holds on the other nodes, and may still reach that one")));
  }

  /** Takes over what the other nodes were told. One that is silent is asked again, unawaited. */
  public Future<Void> catchUp() {
    return exchangeWithPeers()
        .onFailure(
            silence -> {
              if (!pool.scheduler.isDraining()) {
                pool.home.after(RETRY_MS, this::catchUp);
              }
            })
        .otherwiseEmpty();
  }

  private Future<Void> exchangeWithPeers() {
    if (pool.runtime.peers.others().isEmpty()) {
      return Future.succeededFuture();
    }
    return Future.join(
            pool.runtime.peers.askAll(EXCHANGE, all()).stream()
                .map(answer -> answer.map(theirs -> theirs.map(this::exchange)))
                .toList())
        .mapEmpty();
  }

  /** Obeys those of another node's directives that are news, and returns all that stand here. */
  public JsonObject exchange(JsonObject theirs) {
    merge(RecordJson.read(theirs, Batch.class).directives());
    return all();
  }

  private synchronized JsonObject all() {
    return RecordJson.write(new Batch(List.copyOf(latest.values())));
  }

  private synchronized void merge(List<Directive> directives) {
    Integer min = null;
    Integer max = null;
    for (Directive directive : directives) {
      Setting setting = directive.setting;
      Directive known = latest.get(setting.subject());
      if (known != null && OLDEST_FIRST.compare(known, directive) >= 0) {
        continue;
      }
      latest.put(setting.subject(), directive);
      highestVersion = Math.max(highestVersion, directive.version);
      // A store has the last word on types.
      if (setting.change != null && pool.store().isEmpty()) {
        pool.scheduler.override(setting.change);
      } else if (setting.paused != null) {
        pool.scheduler.setPaused(setting.paused);
      }
      min = setting.minWorkers != null ? setting.minWorkers : min;
      max = setting.maxWorkers != null ? setting.maxWorkers : max;
    }
    if (min != null || max != null) {
      resizeHere(min, max);
    }
  }

  /** A bound of this node's own gives way to an operator's, and of two such the older does. */
  private void resizeHere(@Nullable Integer min, @Nullable Integer max) {
    Directive lower = latest.get("minWorkers");
    Directive upper = latest.get("maxWorkers");
    if (lower != null && upper != null) {
      int floor = requireNonNull(lower.setting.minWorkers);
      int ceiling = requireNonNull(upper.setting.maxWorkers);
      if (floor > ceiling) {
        int both = OLDEST_FIRST.compare(lower, upper) > 0 ? floor : ceiling;
        pool.scheduler.resize(both, both);
        return;
      }
    }
    PoolStats own = pool.scheduler.stats(false);
    int least = requireNonNullElse(min, own.minWorkers());
    int most = requireNonNullElse(max, Math.max(own.maxWorkers(), least));
    pool.scheduler.resize(Math.min(least, most), most);
  }
}

package dev.tidepool.core;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskStatus;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Jobs by id: those that lack an outcome, the resends that wait for them, and recent outcomes. */
final class TaskIndex {
  /** Resends take no place in the queue, so they have a bound of their own. */
  static final int MOST_RESENDS = 10_000;

  private static final String TOO_MANY = MOST_RESENDS + " resends already wait for their tasks";
  private static final String ID_PREFIX = UUID.randomUUID().toString().substring(0, 13) + "-";
  private static final AtomicLong IDS = new AtomicLong();

  private final Effects effects;
  private final Map<String, Job> open = new HashMap<>();
  private final Map<String, List<Job>> resends = new HashMap<>();
  private int resendCount;

  /** Apart, so that a flood of made-up ids cannot push out those that senders rely on. */
  private final OutcomeCache given = new OutcomeCache();

  private final OutcomeCache madeUp = new OutcomeCache();

  TaskIndex(Effects effects) {
    this.effects = effects;
  }

  /** Safe on any thread. */
  static String newId() {
    return ID_PREFIX + IDS.incrementAndGet();
  }

  /** Gives a job its id, whatever its state. */
  String name(Job job, long now) {
    String id = job.id;
    if (id == null) {
      id = newId();
      job.id = id;
      if (job.isSettled()) {
        settled(job, now);
      } else if (job.state != Job.State.NEW) {
        accepted(job);
      }
    }
    return id;
  }

  /** A stored job is looked up in its store. */
  void accepted(Job job) {
    String id = job.id;
    if (id != null && !job.spec.isStored()) {
      open.put(id, job);
    }
  }

  void settled(Job job, long now) {
    String id = job.id;
    if (id == null || job.spec.isStored()) {
      return;
    }
    open.remove(id);
    TaskStatus status = job.status(now);
    List<Job> waiting = resends.isEmpty() ? null : resends.remove(id);
    if (waiting != null) {
      resendCount -= waiting.size();
      waiting.forEach(resend -> share(resend, status));
    }
    (job.spec.givenId() != null ? given : madeUp).put(job, status, now, effects);
  }

  /** Makes a job share the outcome of the known one with its id. Returns why not, or null. */
  @Nullable PoolException join(Job job, TaskStatus known) {
    if (!known.type().equals(job.type())) {
      return Outcomes.idTaken(known.id(), known.type());
    } else if (!open.containsKey(known.id())) {
      share(job, known);
    } else if (resendCount == MOST_RESENDS && !resends.containsKey(known.id())) {
      return new PoolException(PoolException.Reason.QUEUE_FULL, TOO_MANY);
    } else {
      if (resendCount == MOST_RESENDS) {
        // A bus sender's timeout cannot be seen, and this one is the likeliest to have had it.
        release(Objects.requireNonNull(resends.get(known.id())).get(0), TOO_MANY);
      }
      resends.computeIfAbsent(known.id(), id -> new ArrayList<>()).add(job);
      resendCount++;
      job.state = Job.State.JOINED;
    }
    return null;
  }

  /** Refuses a resend after all, if it still waits. */
  void release(Job resend, String why) {
    List<Job> waiting = resend.state == Job.State.JOINED ? resends.get(resend.id) : null;
    if (waiting != null && waiting.remove(resend)) {
      resendCount--;
      resends.remove(resend.id, List.of());
      share(
          resend,
          Outcomes.unrun(
              resend.id(), resend.type(), new PoolException(PoolException.Reason.QUEUE_FULL, why)));
    }
  }

  private void share(Job resend, TaskStatus status) {
    resend.adopt(status);
    effects.tell(resend);
  }

  /** The job with this id, or what is remembered of it. */
  @Nullable Job find(String id) {
    Job job = open.get(id);
    job = job != null ? job : given.get(id);
    return job != null ? job : madeUp.get(id);
  }

  void copyOutcomesTo(List<Job> jobs) {
    given.copyTo(jobs);
    madeUp.copyTo(jobs);
  }

  void forgetExpired(long now) {
    given.forgetExpired(now);
    madeUp.forgetExpired(now);
  }
}

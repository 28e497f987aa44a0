package dev.tidepool.core;

import dev.tidepool.api.TaskStatus;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The jobs that recent bulk actions have counted. It has their numbers and not the jobs, which may
 * be large. Safe on any thread.
 */
final class Plans {
  private static final int MOST_PLANS = 100;

  /** The latest plan is kept however large it is. */
  private static final int MOST_JOBS = 1_000_000;

  /** A job, and the state in which it was counted. */
  record Counted(long number, TaskStatus.State state) {}

  private final Map<String, List<Counted>> byName = new LinkedHashMap<>();

  synchronized void put(String name, List<Counted> jobs) {
    byName.put(name, jobs);
    while (byName.size() > MOST_PLANS
        || (byName.size() > 1
            && byName.values().stream().mapToLong(List::size).sum() > MOST_JOBS)) {
      byName.remove(byName.keySet().iterator().next());
    }
  }

  synchronized List<Counted> part(String name, long part) {
    List<Counted> jobs = byName.get(name);
    if (jobs == null || part < 0 || part > jobs.size() / Query.PART) {
      throw Query.forgottenPlan();
    }
    int from = (int) part * Query.PART;
    return jobs.subList(from, Math.min(jobs.size(), from + Query.PART));
  }
}

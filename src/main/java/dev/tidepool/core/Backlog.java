package dev.tidepool.core;

import java.util.TreeMap;

/** One type's waiting jobs by priority, leaving out those that wait for a key. */
final class Backlog {
  /** Priorities may all differ, and a refusal must stay cheap. So only the lowest are summed. */
  private static final int MOST_SUMMED = 32;

  /** A number of jobs, and the size of their payloads. */
  static final class Amount {
    int jobs;
    long bytes;

    private void add(int moreJobs, long moreBytes) {
      jobs += moreJobs;
      bytes += moreBytes;
    }
  }

  private final Amount ordinary = new Amount();
  private final TreeMap<Integer, Amount> ranked = new TreeMap<>();

  void count(Job job, int change) {
    int priority = job.spec.priority();
    Amount amount =
        priority == 0 ? ordinary : ranked.computeIfAbsent(priority, unused -> new Amount());
    amount.add(change, change * job.spec.bytes());
    if (amount.jobs == 0 && amount != ordinary) {
      ranked.remove(priority);
    }
  }

  /** The jobs that one of this priority would overtake. */
  Amount below(int priority) {
    Amount sum = new Amount();
    if (priority > 0) {
      sum.add(ordinary.jobs, ordinary.bytes);
    }
    if (!ranked.isEmpty()) {
      ranked.headMap(priority).values().stream()
          .limit(MOST_SUMMED)
          .forEach(lower -> sum.add(lower.jobs, lower.bytes));
    }
    return sum;
  }
}

package dev.tidepool.core;

import static java.util.Objects.requireNonNull;

import dev.tidepool.sizing.knee.CallLength;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * One tenant's jobs of one type. It exists only while it has jobs, except for the nameless one that
 * each type has for tasks without a tenant.
 */
final class Tenant extends Claimant {
  @Nullable String name;

  /** Its jobs that wait or run, and their payloads. */
  int jobs;

  long bytes;

  /** How many of its tasks were refused or shed since it last had no job. */
  long refused;

  // When no job was last ready, and when one was last shed for its deadline.
  long emptyAt;
  long shedAt;

  /** Null unless it has flooded: see {@link Lane#lengthOf}. */
  @Nullable CallLength length;

  /** The ready jobs of priority 0. Most have it, so they are spared the lookup in a map. */
  private final JobList ordinary = new JobList();

  private @Nullable TreeMap<Integer, JobList> ranked;

  @Override
  void reset() {
    super.reset();
    name = null;
    refused = 0;
    shedAt = 0;
    length = null;
  }

  /** Returns the list that the job has joined: its ready jobs of the same priority. */
  JobList add(Job job) {
    int rank = job.spec.priority();
    JobList peers = ordinary;
    if (rank != 0) {
      ranked = ranked == null ? new TreeMap<>() : ranked;
      peers = ranked.computeIfAbsent(rank, unused -> new JobList());
    }
    peers.add(job);
    emptyAt = ready == 0 ? job.readyAt : emptyAt;
    runnable = ++ready;
    next = next == null || rank > next.spec.priority() ? job : next;
    return peers;
  }

  /** Returns the list that the job has left. */
  JobList remove(Job job) {
    int rank = job.spec.priority();
    JobList peers = rank == 0 ? ordinary : requireNonNull(requireNonNull(ranked).get(rank));
    peers.remove(job);
    if (ranked != null && peers.size() == 0) {
      ranked.remove(rank);
      ranked = ranked.isEmpty() ? null : ranked;
    }
    runnable = --ready;
    next =
        ranked == null || (ordinary.size() > 0 && ranked.lastKey() < 0)
            ? ordinary.first()
            : ranked.lastEntry().getValue().first();
    return peers;
  }

  /** How many of its ready jobs would start before a new one of this priority, roughly. */
  int ahead(int rank) {
    if (rank <= 0) {
      return rank < 0 || ranked == null || ranked.firstKey() > 0 ? ready : ordinary.size();
    }
    JobList peers = ranked == null ? null : ranked.get(rank);
    return peers == null ? 0 : peers.size();
  }
}

package dev.tidepool.core;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.PoolStats;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One type's jobs by tenant, and the tenants' shares of that type's places. */
final class Tenants extends Shares<Tenant> {
  /** The stats name this many tenants of a type. */
  private static final int MOST_SHOWN = 5;

  private static final int MOST_SPARE = 32;

  private static final Comparator<Tenant> BUSIEST_FIRST =
      Comparator.comparingInt(tenant -> -tenant.jobs);

  private final Tenant nameless = new Tenant();

  /** Most tenants come for one task, so a few records are kept for the next ones. */
  private final Deque<Tenant> spare = new ArrayDeque<>(0);

  private Map<String, Tenant> byName = new HashMap<>();

  /** The lists of ready jobs, one for each tenant and priority, by the age of their first. */
  private final Heap<JobList> byAge = new Heap<>();

  /** Whether a named tenant has had a job since the last stats interval ended. */
  private boolean wereUsed;

  Tenants() {
    super(new Demands(false));
    add(nameless);
  }

  /** How many named tenants have jobs. */
  int count() {
    return byName.size();
  }

  boolean areInUse() {
    return wereUsed || !byName.isEmpty();
  }

  /** Null if that tenant has no job. */
  @Nullable Tenant find(@Nullable String name) {
    return name == null ? nameless : byName.get(name);
  }

  /** Of a job that has been accepted, and has not left. */
  Tenant of(Job job) {
    return requireNonNull(find(job.tenant));
  }

  void enter(Job job) {
    Tenant tenant = find(job.tenant);
    if (tenant == null) {
      tenant = spare.isEmpty() ? new Tenant() : spare.pop();
      tenant.name = job.tenant;
      add(tenant);
      byName.put(requireNonNull(job.tenant), tenant);
      wereUsed = true;
    }
    tenant.jobs++;
    tenant.bytes += job.spec.bytes();
  }

  void leave(Job job, long now) {
    Tenant tenant = of(job);
    tenant.bytes -= job.spec.bytes();
    if (--tenant.jobs == 0 && tenant != nameless) {
      byName.remove(tenant.name);
      demands.remember(tenant, now);
      remove(tenant);
      tenant.reset();
      if (spare.size() < MOST_SPARE) {
        spare.push(tenant);
      }
    }
  }

  void addReady(Job job, long now) {
    Tenant tenant = of(job);
    JobList peers = tenant.add(job);
    if (peers.size() == 1) {
      byAge.set(peers, job.readyAt, 0);
    }
    arrived(tenant, job.spec.priority(), now);
    update(tenant);
  }

  void removeReady(Job job) {
    Tenant tenant = of(job);
    JobList peers = tenant.remove(job);
    Job first = peers.first();
    if (first == null) {
      byAge.remove(peers);
    } else {
      byAge.set(peers, first.readyAt, 0);
    }
    update(tenant);
  }

  /** The job that has been ready for longest. There must be a ready job. */
  Job oldest() {
    return requireNonNull(byAge.get(0).first());
  }

  /** Oldest first. */
  void copyReadyTo(List<Job> jobs) {
    int from = jobs.size();
    for (int i = 0; i < byAge.size(); i++) {
      byAge.get(i).copyTo(jobs);
    }
    jobs.subList(from, jobs.size()).sort(Comparator.comparingLong(job -> job.readyAt));
  }

  /** Gives back the memory of tables that a crowd of tenants has made large. */
  void endInterval() {
    if (wereUsed && byName.isEmpty()) {
      byName = new HashMap<>();
      byAge.trim();
      spare.clear();
      trim();
      wereUsed = false;
    }
  }

  /** Those with the most jobs. */
  List<PoolStats.Tenant> busiest() {
    List<Tenant> top = new ArrayList<>();
    for (Tenant tenant : byName.values()) {
      if (top.size() < MOST_SHOWN || tenant.jobs > top.get(MOST_SHOWN - 1).jobs) {
        top.add(tenant);
        top.sort(BUSIEST_FIRST);
        top.subList(Math.min(MOST_SHOWN, top.size()), top.size()).clear();
      }
    }
    return top.stream()
        .map(
            tenant ->
                new PoolStats.Tenant(
                    requireNonNull(tenant.name),
                    tenant.active,
                    tenant.jobs - tenant.active,
                    tenant.refused))
        .toList();
  }
}

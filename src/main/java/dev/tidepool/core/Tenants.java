package dev.tidepool.core;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.PoolStats;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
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

  /** The ready jobs that have a tenant or a priority, oldest first. */
  private Set<Job> othersByAge = new LinkedHashSet<>();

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
    if (tenant != nameless || job.spec.priority() != 0) {
      othersByAge.add(job);
    }
    tenant.add(job);
    arrived(tenant, job.spec.priority(), now);
    update(tenant);
  }

  void removeReady(Job job) {
    Tenant tenant = of(job);
    if (tenant != nameless || job.spec.priority() != 0) {
      othersByAge.remove(job);
    }
    tenant.remove(job);
    update(tenant);
  }

  /** The job that has been ready for longest. There must be a ready job. */
  Job oldest() {
    Job first = nameless.ordinary.first();
    if (othersByAge.isEmpty()) {
      return requireNonNull(first);
    }
    Job other = othersByAge.iterator().next();
    return first != null && first.readyAt <= other.readyAt ? first : other;
  }

  void copyReadyTo(List<Job> jobs) {
    nameless.ordinary.copyTo(jobs);
    jobs.addAll(othersByAge);
  }

  /** Gives back the memory of tables that a crowd of tenants has made large. */
  void endInterval() {
    if (wereUsed && byName.isEmpty()) {
      byName = new HashMap<>();
      othersByAge = new LinkedHashSet<>(othersByAge);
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

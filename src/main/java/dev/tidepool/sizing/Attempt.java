package dev.tidepool.sizing;

import dev.tidepool.sizing.knee.Call;
import dev.tidepool.sizing.knee.CallLength;
import dev.tidepool.sizing.knee.Learner;
import dev.tidepool.sizing.pushback.Pushback;
import org.jspecify.annotations.Nullable;

/** What a {@link Limiter} notes as a task starts. A worker reuses one for all of its tasks. */
public final class Attempt {
  final Call call = new Call();
  final Pushback.Ticket ticket = new Pushback.Ticket();
  long startedAt;

  /** How many tasks were running, itself included. */
  int level;

  /** For a {@link Survey}: the total running time so far, which later tells how many ran too. */
  double busyTime;

  /** Of its type; null if it is not measured here, as only pushback applies to it. */
  @Nullable CallLength length;

  // Those that saw it start. A limiter that forgets gets others.
  @Nullable Pushback pushback;
  @Nullable Learner learner;
}

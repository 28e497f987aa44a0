package dev.tidepool.core;

/** A worker without a thread, whose steps a test or the simulator takes. */
public abstract class SteppedWorker extends Worker {
  /** Reports what the body of its job returned or threw, for the next step. */
  public final void setOutcome(Object returned, Throwable thrown) {
    result = returned;
    failure = thrown;
  }

  /** Returns the job that it is to run. Without one, it sleeps or is woken again at once. */
  public final Job step(Scheduler scheduler) {
    dismissed = false;
    scheduler.next(this, false);
    finished = null;
    Job given = due;
    due = null;
    if (given == null && !dismissed) {
      wake();
    }
    return given;
  }

  @Override
  protected final Thread thread() {
    return Thread.currentThread();
  }

  @Override
  protected final Object run(Job job) {
    throw new AssertionError("whoever takes the steps finishes the jobs");
  }
}

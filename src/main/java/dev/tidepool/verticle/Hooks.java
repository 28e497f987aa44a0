package dev.tidepool.verticle;

import static java.util.Objects.requireNonNullElse;

import dev.tidepool.api.TaskHook;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** A pool's hooks, inside each other and the first outermost. Safe on any thread. */
public final class Hooks {
  private final List<TaskHook> added = new CopyOnWriteArrayList<>();

  /** An object that several verticles have added runs once. */
  private volatile List<Bound> unbound = List.of();

  /** A hook that was added, and the one that it made for a submission. */
  record Bound(TaskHook origin, TaskHook hook) {}

  /** Returns what removes it. */
  public Runnable add(TaskHook hook) {
    change(() -> added.add(hook));
    return () -> change(() -> added.remove(hook));
  }

  private synchronized void change(Runnable change) {
    change.run();
    unbound = added.stream().distinct().map(hook -> new Bound(hook, hook)).toList();
  }

  /** On the submitter's thread, so that the hooks can take along what it has there. */
  public void bind(Task task) {
    if (!unbound.isEmpty()) {
      task.setHooks(
          unbound.stream()
              .map(each -> new Bound(each.origin, forSubmission(each.origin)))
              .toList());
    }
  }

  /** One that throws fails its task, as it would on the worker. */
  private static TaskHook forSubmission(TaskHook hook) {
    try {
      return hook.forSubmission();
    } catch (RuntimeException failure) {
      return (task, body) -> {
        throw failure;
      };
    }
  }

  @Nullable Object run(Task task) throws Throwable {
    List<Bound> hooks = requireNonNullElse(task.hooks(), unbound);
    return hooks.isEmpty() ? task.run() : new HookedBody(task, hooks).run();
  }

  /** Keeps the body's outcome, so that a hook cannot lose, forge or repeat it. */
  private final class HookedBody {
    private final Task task;
    private final List<Bound> hooks;
    private boolean called;
    private @Nullable Object result;
    private @Nullable Throwable failure;

    HookedBody(Task task, List<Bound> hooks) {
      this.task = task;
      this.hooks = hooks;
    }

    @Nullable Object run() throws Throwable {
      enter(0);
      if (failure != null) {
        throw failure;
      } else if (!called) {
        throw new IllegalStateException("the hook did not run the task's body");
      }
      return result;
    }

    /** A hook that has left since the submission is passed over. */
    private void enter(int index) throws Throwable {
      if (index == hooks.size()) {
        runBody();
      } else if (added.contains(hooks.get(index).origin)) {
        hooks.get(index).hook.around(task, () -> enter(index + 1));
      } else {
        enter(index + 1);
      }
    }

    private void runBody() throws Throwable {
      if (called) {
        throw new IllegalStateException("the hook ran the task's body twice");
      }
      called = true;
      try {
        result = task.run();
      } catch (Throwable thrown) {
        failure = thrown;
        throw thrown;
      }
    }
  }
}

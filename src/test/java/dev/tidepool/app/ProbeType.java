package dev.tidepool.app;

import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskType;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;

/**
 * A task type for {@code serve} that notes each run in the file {@code runs}, which all nodes
 * share.
 */
public class ProbeType implements TaskType {
  @Override
  public String name() {
    return "probe";
  }

  @Override
  public Object handle(TaskContext task) throws Exception {
    long pid = ProcessHandle.current().pid();
    Files.writeString(
        Path.of("runs"),
        task.id() + " " + pid + "\n",
        StandardOpenOption.CREATE,
        StandardOpenOption.APPEND);
    if (task.payload().getBoolean("announce", false)) {
      System.out.println("running " + task.id());
    }
    if (task.payload().getBoolean("halt", false)) {
      Runtime.getRuntime().halt(9);
    }
    // Blocks on the node that the file names, or on all if it says so.
    Path hold = Path.of("hold");
    while (task.payload().getBoolean("hold", false)
        && List.of("all", String.valueOf(pid)).contains(Files.readString(hold))) {
      Thread.sleep(20);
    }
    Thread.sleep(task.payload().getInteger("ms", 0));
    return pid;
  }
}

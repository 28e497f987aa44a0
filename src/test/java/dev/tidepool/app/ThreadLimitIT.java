package dev.tidepool.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tidepool.Tools;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class ThreadLimitIT {
  @Test
  void sigtermDrainsAPoolThatHasGrownToItsProcesssLimit(@TempDir Path folder) throws Exception {
    // The limit counts all threads of a user and spares root, so this needs a user of its own.
    assumeTrue(System.getProperty("user.name").equals("root"));
    Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxrwxrwx"));
    Files.copy(Path.of(Program.JAR), folder.resolve("app.jar"));
    Files.writeString(
        folder.resolve("node.yaml"),
        "http: { port: 0 }\nstore: none\npools: [ { sizing: demand, drainTimeoutMs: 100 } ]");
    List<String> limited =
        List.of(
            Tools.onPath("setpriv", "util-linux").toString(),
            "--reuid=54321",
            "--regid=54321",
            "--clear-groups",
            "prlimit",
            "--nproc=70");
    try (Server server =
        new Server(folder, limited, "app.jar", Map.of(), "--conf", "node.yaml", "--demo")
            .awaitStart()) {
      for (int i = 0; i < 100; i++) {
        server.call("POST", "tasks", "{'type':'sleep','reply':'accepted','payload':{'ms':600000}}");
      }
      server.awaitLine("a worker could not be started");
      server.signal("TERM");
      assertThat(server.process.waitFor()).as(server.log()).isZero();
    }
  }
}

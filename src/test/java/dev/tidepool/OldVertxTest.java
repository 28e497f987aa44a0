package dev.tidepool;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.api.PoolOptions;
import io.vertx.core.Vertx;
import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class OldVertxTest {
  @Test
  void vertx4GetsAnErrorThatNamesTheVersionNeeded() throws Exception {
    List<URL> jars =
        new ArrayList<>(List.of(Path.of("target/vertx-4/vertx-core.jar").toUri().toURL()));
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      if (!entry.contains("vertx-")) {
        jars.add(Path.of(entry).toUri().toURL());
      }
    }
    try (URLClassLoader old =
        new URLClassLoader(jars.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      Class<?> options = old.loadClass(PoolOptions.class.getName());
      Object deployed =
          old.loadClass(ThreadPoolManager.class.getName())
              .getMethod("deploy", old.loadClass(Vertx.class.getName()), options)
              .invoke(null, null, options.getConstructor().newInstance());
      assertThat(deployed.toString()).contains("Tidepool works on Vert.x 5.0 to 5.2");
    }
  }
}

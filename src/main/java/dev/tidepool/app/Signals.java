package dev.tidepool.app;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Handles the signals that ask a process to stop. A shutdown hook could set the exit code only by
 * halting, which skips the other hooks and leaves temporary files behind.
 */
final class Signals {
  private Signals() {}

  /**
   * The action runs on a thread of its own. The JDK's class is reached by reflection, since javac
   * warns of it.
   */
  static void onStop(Runnable action) throws ReflectiveOperationException {
    Class<?> signal = Class.forName("sun.misc.Signal");
    Class<?> handler = Class.forName("sun.misc.SignalHandler");
    AtomicBoolean begun = new AtomicBoolean();
    InvocationHandler once =
        (proxy, method, arguments) -> {
          if (!begun.getAndSet(true)) {
            action.run();
          }
          return Void.TYPE;
        };
    Object handling =
        Proxy.newProxyInstance(Signals.class.getClassLoader(), new Class<?>[] {handler}, once);
    for (String name : List.of("TERM", "INT")) {
      signal
          .getMethod("handle", signal, handler)
          .invoke(null, signal.getConstructor(String.class).newInstance(name), handling);
    }
  }
}

package dev.tidepool.agent;

import static java.util.Objects.requireNonNullElse;

import io.vertx.core.Context;
import io.vertx.ext.web.Route;
import java.util.Arrays;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Tells from which {@link CallSite} a task of a worker pool comes. Safe on any thread. */
final class CallSites {
  private static final CallSite JDBC = new CallSite("vertx-jdbc-client", null);
  private static final CallSite NO_VERTICLE = new CallSite("worker-context", null);

  /** The sender's stack begins with the frames of these. */
  private static final Pattern OWN_FRAMES =
      Pattern.compile(
          CallSites.class.getPackageName() + ".(CallSites|AdoptedPool|AdoptedExecutor)\\b.*");

  /** By a route or by a source of events. Weak, so that an undeployed verticle's can go. */
  private final Map<Object, CallSite> known = Collections.synchronizedMap(new WeakHashMap<>());

  /** The sender's stack is asked for only if it is needed, and is null if it is gone. */
  CallSite of(Object task, Supplier<@Nullable Throwable> sender) {
    Object callable = VertxTasks.callable(task);
    if (callable == null) {
      return ofEvent(task);
    }
    String className = callable.getClass().getName();
    if (className.startsWith("io.vertx.jdbcclient.")) {
      return JDBC;
    }
    CallSite ofRoute =
        className.startsWith("io.vertx.ext.web.impl.BlockingHandler")
            ? Routes.siteOf(callable, known)
            : null;
    if (ofRoute != null) {
      return ofRoute;
    }
    try {
      return ofCallable(callable, sender);
    } catch (RuntimeException | LinkageError unreadable) {
      // A name is never worth failing the call for.
      return new CallSite(Names.withoutPackage(className), null);
    }
  }

  private static CallSite ofCallable(Object callable, Supplier<@Nullable Throwable> sender) {
    Class<?> code = Captures.codeIn(callable);
    CallSite site = CallSite.OF_CLASS.get(requireNonNullElse(code, callable.getClass()));
    // Vert.x's own lambdas have names too, but what the JDK or an adapter wraps is out of sight.
    boolean isHidden = code == null && !callable.getClass().getName().startsWith("io.vertx.core.");
    Throwable stack = isHidden || site.wantsSender() ? sender.get() : null;
    if (stack == null) {
      return site;
    } else if (!isHidden) {
      site.sentFrom(stack.getStackTrace());
      return site;
    }
    return Arrays.stream(stack.getStackTrace())
        // If a worker has sent it, the frames below that worker's task are the pool's.
        .takeWhile(frame -> !frame.getClassName().equals(AdoptedCall.class.getName()))
        .filter(
            frame ->
                !Captures.isPlumbing(frame.getClassName())
                    && !OWN_FRAMES.matcher(frame.getClassName()).matches())
        .findFirst()
        .map(
            frame ->
                new CallSite(
                    Names.withoutPackage(frame.getClassName())
                        + "."
                        + Names.sourceMethod(frame.getMethodName()),
                    CallSite.lineOf(frame.getFileName(), frame.getLineNumber())))
        .orElse(site);
  }

  /** Few of a worker verticle's events tell their context, but its first, the start, does. */
  private CallSite ofEvent(Object event) {
    Object source = VertxTasks.eventSource(event);
    CallSite site = known.get(source);
    Context context = site == null ? VertxTasks.context(event) : null;
    String verticle = context == null ? null : VertxTasks.verticle(context);
    return verticle == null
        ? requireNonNullElse(site, NO_VERTICLE)
        : known.computeIfAbsent(
            source, unnamed -> new CallSite(Names.withoutPackage(verticle), null));
  }

  /** Apart, since vertx-web is optional. */
  private static final class Routes {
    private Routes() {}

    /** Such as {@code GET:orders.id} for {@code GET /orders/:id}. */
    static @Nullable CallSite siteOf(Object callable, Map<Object, CallSite> known) {
      Route route = VertxTasks.captured(callable, Route.class);
      return route == null
          ? null
          : known.computeIfAbsent(
              route,
              unnamed -> {
                String methods =
                    route.methods() == null || route.methods().isEmpty()
                        ? "route"
                        : route.methods().stream()
                            .map(Object::toString)
                            .sorted()
                            .collect(Collectors.joining("-"));
                String path = requireNonNullElse(route.getName(), "any").replaceAll("^/|:", "");
                return new CallSite(methods + ":" + path, null);
              });
    }
  }
}

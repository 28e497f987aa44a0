package dev.tidepool.adopt;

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

/**
 * Gives each place from which blocking work is sent a type that a person can read. Safe on any
 * thread.
 */
final class CallSites {
  private static final int LONGEST_NAME = 64;
  private static final String JDBC = "io.vertx.jdbcclient.";
  private static final Pattern PLUMBING =
      Pattern.compile(
          "(io\\.vertx\\.core|io\\.netty|java|jdk)\\..*|dev\\.tidepool\\.adopt\\.(AdoptedExecutor|CallSites).*");
  private static final Pattern LAMBDA = Pattern.compile("lambda\\$(.*)\\$[0-9]+");
  private static final Pattern PACKAGE_OR_SUFFIX =
      Pattern.compile("^.*[.:](?![^$]*/)|\\$\\$Lambda.*");
  private static final Pattern UNFIT = Pattern.compile("[^A-Za-z0-9._:-]+");

  /** Kept, since every call in a busy ordered queue goes by this name. */
  private static final ClassValue<String> CLASS_NAMES =
      new ClassValue<>() {
        @Override
        protected String computeValue(Class<?> type) {
          return fit(shortName(type.getName()));
        }
      };

  /**
   * By the class of a callable, by a route or by a source of events. Weak, so that an undeployed
   * verticle's can go.
   */
  private final Map<Object, String> names = Collections.synchronizedMap(new WeakHashMap<>());

  /**
   * A call is named after the line that made it, if its stack is at hand, and until then after the
   * class that its code is in.
   */
  String typeOf(Object task, Supplier<@Nullable Throwable> stack) {
    Object callable = VertxTasks.callable(task);
    if (callable == null) {
      return verticleOf(task);
    }
    String code = callable.getClass().getName();
    if (code.startsWith(JDBC)) {
      return "vertx-jdbc-client";
    }
    String ofRoute =
        code.startsWith("io.vertx.ext.web.impl.BlockingHandler")
            ? Routes.typeOf(callable, names)
            : null;
    String known = ofRoute != null ? ofRoute : names.get(callable.getClass());
    Throwable call = known == null ? stack.get() : null;
    if (call == null) {
      return known != null ? known : CLASS_NAMES.get(callable.getClass());
    }
    return names.computeIfAbsent(
        callable.getClass(),
        unnamed ->
            fit(
                Arrays.stream(call.getStackTrace())
                    .filter(frame -> !PLUMBING.matcher(frame.getClassName()).matches())
                    .findFirst()
                    .map(CallSites::nameOf)
                    .orElse(shortName(code))));
  }

  /** Few of a worker verticle's events tell their context, but its first, the start, does. */
  private String verticleOf(Object event) {
    Object source = VertxTasks.eventSource(event);
    String known = names.get(source);
    Context context = known == null ? VertxTasks.context(event) : null;
    String verticle = context == null ? null : VertxTasks.verticle(context);
    return verticle == null
        ? requireNonNullElse(known, "worker-context")
        : names.computeIfAbsent(source, unnamed -> fit(shortName(verticle)));
  }

  private static String nameOf(StackTraceElement frame) {
    String owner = shortName(frame.getClassName()) + ".";
    String method = LAMBDA.matcher(frame.getMethodName()).replaceAll("$1");
    String line = frame.getLineNumber() > 0 ? ":" + frame.getLineNumber() : "";
    // The class and the line find the place, so a long method's name gives way.
    int room = Math.max(1, LONGEST_NAME - owner.length() - line.length());
    return owner + method.substring(0, Math.min(room, method.length())) + line;
  }

  private static String shortName(String className) {
    return PACKAGE_OR_SUFFIX.matcher(className).replaceAll("");
  }

  /** The end of a long name says more than its start. */
  private static String fit(String name) {
    String plain = UNFIT.matcher(name).replaceAll(".");
    plain =
        plain.substring(Math.max(0, plain.length() - LONGEST_NAME)).replaceAll("^[._:-]+|\\.$", "");
    return plain.isEmpty() ? "other" : plain;
  }

  /** Apart, since vertx-web is optional. */
  private static final class Routes {
    private Routes() {}

    /** Such as {@code GET:orders.id} for {@code GET /orders/:id}. */
    static @Nullable String typeOf(Object callable, Map<Object, String> names) {
      Route route = VertxTasks.captured(callable, Route.class);
      return route == null
          ? null
          : names.computeIfAbsent(
              route,
              unnamed -> {
                String methods =
                    route.methods() == null || route.methods().isEmpty()
                        ? "route"
                        : route.methods().stream()
                            .map(Object::toString)
                            .sorted()
                            .collect(Collectors.joining("-"));
                return fit(
                    methods
                        + ":"
                        + requireNonNullElse(route.getName(), "any").replaceAll("^/|:", ""));
              });
    }
  }
}

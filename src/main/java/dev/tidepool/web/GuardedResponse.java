package dev.tidepool.web;

import dev.tidepool.api.TaskContext;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.vertx.core.Context;
import io.vertx.core.MultiMap;
import io.vertx.core.http.Cookie;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.ext.web.RoutingContext;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Gives a response one writer at a time. It belongs to a route's blocking code until the event loop
 * takes it back, to answer a deadline for example. That removes what the code had set, and from
 * then on the code's writes throw.
 *
 * <p>The code sees the request through proxies, which write under this object's monitor.
 */
final class GuardedResponse {
  /** These run the router's next handlers, which belong on the event loop. */
  private static final Set<String> ROUTING = Set.of("next", "fail", "reroute");

  /** The methods of a {@link RoutingContext} that change its response. */
  private static final Set<String> WRITING =
      Set.of(
          "end", "json", "redirect", "attachment", "etag", "lastModified", "addHeadersEndHandler");

  /** Vert.x's own handlers cast what they are given to interfaces of theirs. */
  private static final ClassValue<Class<?>[]> INTERFACES =
      new ClassValue<>() {
        @Override
        protected Class<?>[] computeValue(Class<?> type) {
          return Stream.<Class<?>>iterate(type, Objects::nonNull, Class::getSuperclass)
              .flatMap(each -> Stream.of(each.getInterfaces()))
              .distinct()
              .toArray(Class<?>[]::new);
        }
      };

  private final RoutingContext context;
  private final Context loop;
  private final MultiMap headersBefore;
  private final List<Runnable> undo = new ArrayList<>();
  private final IdentityHashMap<Object, Object> proxies = new IdentityHashMap<>(4);
  private boolean hasOwnMessage;
  private boolean takenBack;

  /** On the event loop. */
  GuardedResponse(RoutingContext context) {
    this.context = context;
    loop = context.vertx().getOrCreateContext();
    headersBefore = MultiMap.caseInsensitiveMultiMap().addAll(context.response().headers());
  }

  /** On the event loop, which is going to answer with that status. */
  synchronized void takeBack(int status) {
    takenBack = true;
    if (!context.response().headWritten()) {
      context.response().headers().setAll(headersBefore);
      undo.forEach(Runnable::run);
      if (hasOwnMessage) {
        // Vert.x keeps a message through a change of status, and cannot unset it.
        context.response().setStatusMessage(HttpResponseStatus.valueOf(status).reasonPhrase());
      }
    }
  }

  /** What the blocking code is given. A task that was called off no longer steers its request. */
  RoutingContext lendTo(TaskContext task) {
    return (RoutingContext)
        proxy(
            context,
            (proxy, method, arguments) -> {
              if (!ROUTING.contains(method.getName())) {
                return call(context, proxy, method, arguments, WRITING.contains(method.getName()));
              } else if (!task.isCancelled()) {
                loop.runOnContext(ignored -> route(method, arguments));
              }
              return null;
            });
  }

  private void route(Method method, @Nullable Object @Nullable [] arguments) {
    try {
      if (!takenBack && !context.response().ended()) {
        invoke(context, method, arguments);
      }
    } catch (Throwable failure) {
      context.fail(failure);
    }
  }

  /** Keeps whatever leads to the response behind a proxy. */
  private @Nullable Object call(
      Object target,
      Object proxy,
      Method method,
      @Nullable Object @Nullable [] arguments,
      boolean writes)
      throws Throwable {
    Object result = writes ? write(target, method, arguments) : invoke(target, method, arguments);
    if (target.equals(result)) {
      return proxy;
    }
    boolean leadsToWrites =
        result instanceof HttpServerResponse || (writes && result instanceof MultiMap);
    return result != null && (leadsToWrites || result instanceof HttpServerRequest)
        ? proxy(result, (inner, called, given) -> call(result, inner, called, given, leadsToWrites))
        : result;
  }

  private synchronized @Nullable Object write(
      Object target, Method method, @Nullable Object @Nullable [] arguments) throws Throwable {
    // A question, such as ended(), stays open.
    if (takenBack && !(arguments == null && method.getReturnType() == boolean.class)) {
      throw new CancellationException("the request was answered without this task");
    }
    Object result = invoke(target, method, arguments);
    hasOwnMessage |= method.getName().equals("setStatusMessage");
    if (arguments != null && arguments[0] instanceof Cookie cookie) {
      undo.add(
          () ->
              context
                  .response()
                  .removeCookie(cookie.getName(), cookie.getDomain(), cookie.getPath(), false));
    } else if (method.getName().equals("addHeadersEndHandler") && result instanceof Integer id) {
      undo.add(() -> context.removeHeadersEndHandler(id));
    }
    return result;
  }

  private static @Nullable Object invoke(
      Object target, Method method, @Nullable Object @Nullable [] arguments) throws Throwable {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException thrown) {
      throw Objects.requireNonNull(thrown.getCause());
    }
  }

  /** Each target has one proxy, so that code which keeps a response in a set can find it again. */
  private synchronized Object proxy(Object target, InvocationHandler handler) {
    InvocationHandler withIdentity =
        (proxy, method, arguments) ->
            method.getDeclaringClass() != Object.class
                ? handler.invoke(proxy, method, arguments)
                : arguments != null
                    ? (Object) (proxy == arguments[0])
                    : invoke(target, method, null);
    return proxies.computeIfAbsent(
        target,
        unseen ->
            Proxy.newProxyInstance(
                RoutingContext.class.getClassLoader(),
                INTERFACES.get(target.getClass()),
                withIdentity));
  }
}

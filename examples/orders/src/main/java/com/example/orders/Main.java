package com.example.orders;

import io.vertx.launcher.application.VertxApplication;
import java.io.IOException;

/** Runs two instances of the service under Vert.x's launcher, which turns SIGTERM into a close. */
public final class Main {
  private Main() {}

  public static void main(String[] args) throws IOException {
    System.setProperty("payments.url", FakePaymentProvider.start());
    VertxApplication.main(new String[] {OrderService.class.getName(), "--instances", "2"});
  }
}

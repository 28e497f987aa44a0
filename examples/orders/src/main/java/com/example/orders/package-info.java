/** An order service on Tidepool. Start reading at {@link com.example.orders.OrderService}. */
@NullMarked
package com.example.orders;

import org.jspecify.annotations.NullMarked;

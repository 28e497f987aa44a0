/** How recurring tasks are declared and fired. It is not for users. */
@NullMarked
package dev.tidepool.store.schedule;

import org.jspecify.annotations.NullMarked;

// A new shop is most likely in the time zone of its owner's device.

const zones = document.getElementById("timezone");
const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (!zones.value && [...zones.options].some((option) => option.value === own)) zones.value = own;

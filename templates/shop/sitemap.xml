<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:xhtml="http://www.w3.org/1999/xhtml">
{% for path in paths %}
{% set alternates = in_each_language(path) %}
{% for url in alternates.values() or [absolute_url(path)] %}
<url>
<loc>{{ url }}</loc>
{% for code, other in alternates.items() %}
<xhtml:link rel="alternate" hreflang="{{ code }}" href="{{ other }}"/>
{% endfor %}
</url>
{% endfor %}
{% endfor %}
</urlset>

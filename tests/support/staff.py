from tests.support.world import PASSWORD


def sign_in(browser, email="owner@shop.example", password=PASSWORD, url="/staff/login"):
    return browser.fill_in(url, email=email, password=password)


def is_signed_in(browser):
    return browser.get("/staff/profile", follow=False).status == 200
